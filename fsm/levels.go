package fsm

import (
	"fmt"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// A level's queue holds only pending messages, in order of due time. Its lowest
// offset is the level's delay offset: together they are the delay offset table.

// MaxLevels limits the table of delay levels.
const MaxLevels = 256

// LevelQueue returns the queue in which a level's messages are parked.
func LevelQueue(level int) QueueID { return QueueID{transport.ScheduleTopic, int32(level - 1)} }

func levelRef(level int) queueRef { return queueRef{scheduleTopicID, int32(level - 1)} }

func (d *delayed) slot() slot {
	return slot{location: d.at, offset: d.offset, time: d.due, id: d.id, topic: d.topic}
}

// leaveLevel takes a message out of its level's queue. If it was not the head,
// that leaves a gap.
func (b *batch) leaveLevel(d *delayed) {
	ref := levelRef(d.level)
	if d.offset >= b.bounds.Get(ref).Min {
		b.slots(ref).replace(b, d.offset)
	}
	if b.tallies[d.level].pending == 0 {
		b.raiseMin(ref, b.bounds.Get(ref).Max)
	}
}

// Deliver releases the messages at the head of a level's queue that are due by
// the log's time, and advances the level's delay offset past them.
//
// It does so only if that offset is From. An entry that is repeated, or that a
// deposed leader proposed, finds the offset moved and changes nothing.
type Deliver struct {
	Level int
	From  int64
	Quota Quota
}

func (*Deliver) kind() kind { return kindDeliver }

func (d *Deliver) code(c *codec.Codec) {
	codec.Int(c, &d.Level)
	codec.Int(c, &d.From)
	d.Quota.code(c)
}

func (d *Deliver) apply(b *batch) Result {
	if d.Level < 1 || d.Level > MaxLevels {
		return Result{Err: fmt.Errorf("%w delay level %d", ErrInvalid, d.Level)}
	}
	ref, quota := levelRef(d.Level), d.Quota
	if b.bounds.Get(ref).Min != d.From || b.releasesHeld {
		return Result{}
	}
	var due []delayed
	next := b.bounds.Get(ref).Max
	b.ok(b.slots(ref).scan(b.writes, d.From, next, func(s *slot) (bool, error) {
		if s.time > b.now || !b.spendOnParked(&quota, s.topic, s.location) {
			next = s.offset
			return false, nil
		}
		due = append(due, delayed{id: s.id, topic: s.topic, stage: stageLevel, due: s.time, at: s.location, level: d.Level, offset: s.offset})
		return true, nil
	}))
	b.raiseMin(ref, next)
	b.releaseDue(due)
	return Result{Count: len(due)}
}

// each acts on messages in order, unless the batch fails.
func (b *batch) each(messages []delayed, act func(*delayed)) {
	for i := 0; i < len(messages) && b.err == nil; i++ {
		act(&messages[i])
	}
}

// Backlog counts the delayed messages of a level, or all the others.
type Backlog struct {
	Pending   int64
	Delivered int64
	Cancelled int64
	NextDue   time.Time // zero if none is waiting for a time
	Offset    int64     // a level's delay offset
}

func (t tally) backlog() Backlog {
	return Backlog{Pending: t.pending, Delivered: t.delivered, Cancelled: t.cancelled}
}

// LevelBacklog returns the backlog of a level from 1 to [MaxLevels]. A level
// that has left the table keeps its backlog until that has been delivered.
func (v *View) LevelBacklog(level int) (Backlog, error) {
	return read(v, func(st *readState) (Backlog, error) {
		due, err := st.nextDueInLevel(level)
		backlog := st.tallies[level].backlog()
		backlog.Offset, backlog.NextDue = st.bounds.Get(levelRef(level)).Min, fromNanos(due)
		return backlog, err
	})
}

// nextDueInLevel returns when the head of a level's queue is due, or 0.
func (s *readState) nextDueInLevel(level int) (due int64, err error) {
	queue := s.bounds.Get(levelRef(level))
	err = scanSlots(s.index, levelRef(level), queue.Min, queue.Max, func(_ int64, head slot) (bool, error) {
		due = head.time
		return false, nil
	})
	return due, err
}
