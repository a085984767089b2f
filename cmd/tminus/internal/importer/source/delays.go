package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/duration"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// checkpointWait is several times the interval at which a broker takes the checkpoint
	// of its timers. If that does not change for so long, the timers stand still.
	checkpointWait = 5 * time.Second
	pollInterval   = 100 * time.Millisecond
)

// Progress says which delayed messages a broker has released. All of those
// can be read in their queues.
type Progress struct {
	Levels []Level
	Wheel  *Wheel // nil if the broker has no timers
}

// Level is one delay level.
type Level struct {
	Delay time.Duration
	Next  int64 // the first offset that has not been released
}

// Wheel is the state of the timers, which wait in slots of a fixed length.
type Wheel struct {
	SlotMillis int64
	ReadMillis int64 // the slots before this have been released
	Taken      int64 // the records from this offset on are in no slot yet
}

// Progress waits for a new checkpoint of the timers if fresh is set. An old one
// could show as pending what the groups in the catalog have already consumed.
func (b *Broker) Progress(ctx context.Context, c *Catalog, fresh bool) (p Progress, err error) {
	if c.Settings["timerWheelEnable"] == "true" {
		if p.Wheel, err = b.wheel(ctx, c, fresh); err != nil {
			return p, b.explain("read the timers' checkpoint", err)
		}
	}
	if p.Levels, err = b.levels(ctx, c); err != nil {
		return p, b.explain("read the delay levels", err)
	}
	return p, b.explain("wait for the queues", b.awaitDispatch(ctx))
}

func (b *Broker) levels(ctx context.Context, c *Catalog) (levels []Level, _ error) {
	released, err := ask[struct {
		Offsets map[int]int64 `json:"offsetTable"`
	}](ctx, b, requestDelayOffsets, nil)
	if err != nil {
		return nil, err
	}
	for i, text := range strings.Fields(c.Settings["messageDelayLevel"]) {
		delay, err := duration.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("messageDelayLevel: %w", err)
		}
		levels = append(levels, Level{delay, released.Offsets[i+1]})
	}
	return levels, nil
}

func (b *Broker) wheel(ctx context.Context, c *Catalog, fresh bool) (*Wheel, error) {
	slot, err := strconv.ParseInt(c.Settings["timerPrecisionMs"], 10, 64)
	if err != nil {
		return nil, fmt.Errorf("timerPrecisionMs: %w", err)
	}
	first, err := b.call(ctx, requestTimerCheckpoint, nil)
	last := first
	for end := time.Now().Add(checkpointWait); err == nil && fresh && bytes.Equal(first.Body, last.Body) && time.Now().Before(end); {
		ctxtime.Sleep(ctx, pollInterval)
		last, err = b.call(ctx, requestTimerCheckpoint, nil)
	}
	if err != nil {
		return nil, err
	}
	var checkpoint struct{ ReadMillis, LogPosition, SavedOffset, MasterOffset int64 }
	if _, err := binary.Decode(last.Body, binary.BigEndian, &checkpoint); err != nil {
		return nil, err
	}
	return &Wheel{SlotMillis: slot, ReadMillis: checkpoint.ReadMillis, Taken: checkpoint.MasterOffset}, nil
}

// awaitDispatch waits until all that is in the commit log now is in its queue too.
func (b *Broker) awaitDispatch(ctx context.Context) error {
	wanted := int64(-1)
	return outcome.Retry(ctx, func(ctx context.Context) error {
		info, err := ask[remoting.RuntimeInfo](ctx, b, remoting.RequestRuntimeInfo, nil)
		end, _ := strconv.ParseInt(info.Table["commitLogMaxOffset"], 10, 64)
		behind, _ := strconv.ParseInt(info.Table["dispatchBehindBytes"], 10, 64)
		if wanted < 0 {
			wanted = end
		}
		if err == nil && behind > 0 && end-behind < wanted {
			return outcome.Mark(fmt.Errorf("they lack %d bytes of the commit log", behind), outcome.ErrUnavailable)
		}
		return err
	})
}

// ParkedAtLevel returns the records that a level, counted from 1, has yet to release.
func (b *Broker) ParkedAtLevel(ctx context.Context, p Progress, level int) (Stretch, error) {
	s, err := b.stretch(ctx, transport.ScheduleTopic, int32(level-1))
	s.From = max(s.From, p.Levels[level-1].Next)
	return s, err
}

// Timers returns the records of all timers that the broker has kept, released or not.
func (b *Broker) Timers(ctx context.Context) (Stretch, error) {
	return b.stretch(ctx, transport.TimerTopic, 0)
}
