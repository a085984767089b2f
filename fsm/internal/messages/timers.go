package messages

import (
	"bytes"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// A timer is a delayed message that waits for a time of its own. The index sorts
// them by topic and due time, and memory holds only each topic's earliest.

func (b *Batch) noteTimer(d *Delayed) {
	if head, k := b.TimerHeads.Get(d.topic), d.dueKey(); head == nil || bytes.Compare(k, head) < 0 {
		b.TimerHeads.Set(d.topic, k)
		b.Wake(store.TimersSubject)
	}
}

// timersOf starts at the head, and so skips the tombstones of fired timers.
func timersOf(s *store.Tables, topic store.TopicID) store.Span {
	timers := store.Prefixed(DueOrder(topic, StageTimer))
	if timers.From = s.TimerHeads.Get(topic); timers.From == nil {
		timers.From = timers.Until
	}
	return timers
}

// findTimerHead sets a topic's head to its first timer within a span.
func findTimerHead(s *store.Tables, r store.Reader, topic store.TopicID, timers store.Span) error {
	s.TimerHeads.Delete(topic)
	return store.Scan(r, timers, func(k store.Key, _ []byte) (bool, error) {
		s.TimerHeads.Set(topic, k.Grown(0))
		return false, nil
	})
}

// Fire applies a [command.Fire].
func Fire(b *Batch, f *command.Fire) command.Result {
	t := b.Topics.Get(f.Topic)
	if t == nil || b.ReleasesHeld {
		return command.Result{}
	}
	var due []Delayed
	quota, timers := f.Quota, timersOf(&b.Tables, t.ID)
	quota.Messages = b.allowance(t.Options.Pace, quota.Messages)
	timers.Until = DueOrder(t.ID, StageTimer).Int64(b.Now + 1) // so no table of far-off timers is read
	b.OK(store.Scan(b.Writes, timers, func(k store.Key, value []byte) (bool, error) {
		d := Delayed{ID: IDOf(k), topic: t.ID, Stage: StageTimer, Due: DueOf(k)}
		if err := codec.Decode(value, store.LocationValue(&d.At)); err != nil || !b.SpendOnParked(&quota, t.ID, d.At) {
			return false, err
		}
		due = append(due, d)
		return true, nil
	}))
	if len(due) > 0 {
		firstDue := due[0].Due
		b.releaseDue(b.releaseDeferred(t, due))
		b.spendAllowance(t, firstDue, len(due))
	}
	return command.Result{Count: len(due)}
}

// Load finds each topic's first timer and its tally, in a store that has just been opened.
func Load(s *store.Store) error {
	for id := range s.TopicsByID.Keys() {
		if err := findTimerHead(&s.Tables, s.Index, id, store.Prefixed(DueOrder(id, StageTimer))); err != nil {
			return err
		}
	}
	return tallyTopics(s)
}
