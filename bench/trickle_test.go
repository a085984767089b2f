package bench

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
)

const (
	trickleEvery = 5 * time.Millisecond
	trickleLead  = time.Second // how long before it is due a near timer is sent
)

// trickle is a steady flow of near timers, and the consumer that receives them.
type trickle struct {
	b     *testing.B
	c     *client.Client
	topic string
	stop  func()

	mu       sync.Mutex          // guards arrivals
	arrivals map[int64]time.Time // by due time, in Unix milliseconds
}

// startTrickle returns once the consumer has received from every queue.
func startTrickle(b *testing.B, c *client.Client, topic string) *trickle {
	t := &trickle{b: b, c: c, topic: topic, arrivals: map[int64]time.Time{}}
	ctx, cancel := context.WithCancel(b.Context())
	var consumer errgroup.Group
	consumer.Go(func() error { return c.Consume(ctx, topic, "bench", t.arrive) })
	t.stop = func() {
		cancel()
		require.NoError(b, consumer.Wait())
	}
	warmUp := 10 * timerQueues
	t.run(func() bool { warmUp--; return warmUp >= 0 })
	return t
}

func (t *trickle) arrive(_ context.Context, m *client.Message) error {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.arrivals[int64(binary.BigEndian.Uint64(m.Body))] = now
	return nil
}

// run sends timers on a fixed schedule while more says so, and waits for them
// all. A stall makes later ones late instead of putting them off.
func (t *trickle) run(more func() bool) {
	t.mu.Lock()
	clear(t.arrivals)
	t.mu.Unlock()
	var sends []*client.Future
	for moment := time.Now().Truncate(time.Millisecond); more(); moment = moment.Add(trickleEvery) {
		time.Sleep(time.Until(moment))
		due := moment.Add(trickleLead)
		body := binary.BigEndian.AppendUint64(nil, uint64(due.UnixMilli()))
		sends = append(sends, t.c.SendAsync(t.b.Context(), t.topic, body, client.At(due)))
	}
	for _, send := range sends {
		_, err := send.Wait()
		require.NoError(t.b, err)
	}
	require.Eventually(t.b, func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return len(t.arrivals) == len(sends)
	}, rig.WaitLimit, 10*time.Millisecond, "every near timer arrives")
}

// finish ends the trickle, and returns the lateness of the last run's timers that were due by end.
func (t *trickle) finish(end time.Time) (lateness []time.Duration) {
	t.stop()
	for dueMillis, arrived := range t.arrivals {
		if due := time.UnixMilli(dueMillis); !due.After(end) {
			lateness = append(lateness, arrived.Sub(due))
		}
	}
	require.NotEmpty(t.b, lateness)
	require.Greater(t.b, slices.Min(lateness), -time.Millisecond, "a timer was early")
	return lateness
}
