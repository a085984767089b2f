package messages

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// A level's queue holds only pending messages, in order of due time. Its lowest
// offset is the level's delay offset: together they are the delay offset table.

// LevelRef is [command.LevelQueue] as index keys spell it.
func LevelRef(level int) store.QueueRef {
	return store.QueueRef{Topic: store.ScheduleTopicID, ID: int32(level - 1)}
}

func (d *Delayed) slot() store.Slot {
	return store.Slot{Location: d.At, Offset: d.offset, Time: d.Due, DelayedID: d.ID, Topic: d.topic}
}

// leaveLevel takes a message out of its level's queue. If it was not the head,
// that leaves a gap.
func (b *Batch) leaveLevel(d *Delayed) {
	ref := LevelRef(d.Level)
	if d.offset >= b.Bounds.Get(ref).Min {
		b.Slots(ref).Replace(b.Batch, d.offset)
	}
	if b.Tallies[d.Level].Pending == 0 {
		b.RaiseMin(ref, b.Bounds.Get(ref).Max)
	}
}

// Deliver applies a [command.Deliver].
func Deliver(b *Batch, d *command.Deliver) command.Result {
	if d.Level < 1 || d.Level > command.MaxLevels {
		return command.Result{Err: fmt.Errorf("%w delay level %d", command.ErrInvalid, d.Level)}
	}
	ref, quota := LevelRef(d.Level), d.Quota
	if b.Bounds.Get(ref).Min != d.From || b.ReleasesHeld {
		return command.Result{}
	}
	var due []Delayed
	next := b.Bounds.Get(ref).Max
	b.OK(b.Slots(ref).Scan(b.Writes, d.From, next, func(s *store.Slot) (bool, error) {
		if s.Time > b.Now || !b.SpendOnParked(&quota, s.Topic, s.Location) {
			next = s.Offset
			return false, nil
		}
		due = append(due, Delayed{ID: s.DelayedID, topic: s.Topic, Stage: StageLevel, Due: s.Time, At: s.Location, Level: d.Level, offset: s.Offset})
		return true, nil
	}))
	b.RaiseMin(ref, next)
	b.releaseDue(b.deferPaced(due))
	return command.Result{Count: len(due)}
}

// NextDueInLevel returns when the head of a level's queue is due, or 0.
func NextDueInLevel(s *store.ReadState, level int) (due int64, err error) {
	queue := s.Bounds.Get(LevelRef(level))
	err = store.ScanSlots(s.Index, LevelRef(level), queue.Min, queue.Max, func(_ int64, head store.Slot) (bool, error) {
		due = head.Time
		return false, nil
	})
	return due, err
}
