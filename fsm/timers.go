package fsm

import (
	"bytes"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// A timer is a delayed message that waits for a time of its own. The index sorts
// them by topic and due time, and memory holds only each topic's earliest.

func (b *batch) noteTimer(d *delayed) {
	if head, k := b.timerHeads.Get(d.topic), d.dueKey(); head == nil || bytes.Compare(k, head) < 0 {
		b.timerHeads.Set(d.topic, k)
		b.wake(timersSubject)
	}
}

// timersOf starts at the head, and so skips the tombstones of fired timers.
func (s *tables) timersOf(topic topicID) span {
	timers := prefixed(dueOrder(topic, stageTimer))
	if timers.from = s.timerHeads.Get(topic); timers.from == nil {
		timers.from = timers.until
	}
	return timers
}

// findTimerHead sets a topic's head to its first timer within a span.
func (s *store) findTimerHead(r pebble.Reader, topic topicID, timers span) error {
	s.timerHeads.Delete(topic)
	return scan(r, timers, func(k key, _ []byte) (bool, error) {
		s.timerHeads.Set(topic, k.grown(0))
		return false, nil
	})
}

// Fire releases the timers of a topic that are due by the log's time. A repeat
// finds them gone.
type Fire struct {
	Topic string
	Quota Quota
}

func (*Fire) kind() kind { return kindFire }

func (f *Fire) code(c *codec.Codec) {
	codec.Text(c, &f.Topic)
	f.Quota.code(c)
}

func (f *Fire) apply(b *batch) Result {
	t := b.topics.Get(f.Topic)
	if t == nil || b.releasesHeld {
		return Result{}
	}
	var due []delayed
	quota, timers := f.Quota, b.timersOf(t.id)
	timers.until = dueOrder(t.id, stageTimer).int64(b.now + 1) // so no table of far-off timers is read
	b.ok(scan(b.writes, timers, func(k key, value []byte) (bool, error) {
		d := delayed{id: idOf(k), topic: t.id, stage: stageTimer, due: dueOf(k)}
		if err := codec.Decode(value, locationValue(&d.at)); err != nil || !b.spendOnParked(&quota, t.id, d.at) {
			return false, err
		}
		due = append(due, d)
		return true, nil
	}))
	b.releaseDue(due)
	return Result{Count: len(due)}
}

// TimerHeads returns, in no order, the topics that have a timer due by now, and
// the earliest due time among the other topics: zero if they have no timer.
func (v *View) TimerHeads(now time.Time) (dueTopics []string, next time.Time) {
	for topic, head := range v.own.timerHeads.All() {
		if due := time.Unix(0, dueOf(head)); !due.After(now) {
			dueTopics = append(dueTopics, v.own.topicsByID.Get(topic).Name)
		} else if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return dueTopics, next
}

// TimerBacklog returns the backlog of all timers and half messages together.
func (v *View) TimerBacklog() Backlog {
	backlog := v.own.tallies[0].backlog()
	_, backlog.NextDue = v.TimerHeads(time.Time{})
	return backlog
}
