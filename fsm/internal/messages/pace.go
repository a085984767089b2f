package messages

import (
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// A topic is paced while its releases are paused or limited in rate. Only Fire
// obeys a pace. So whatever else falls due in such a topic is deferred: it becomes a
// timer, with the due time that it had. That keeps its order, and clears its level's
// queue for the other topics.

// rateWindow is how much unused time a limited topic may make up for at once. It
// covers a round trip through Raft, without which a high rate could not be reached.
const rateWindow = int64(100 * time.Millisecond)

// PauseReleases applies a [command.PauseReleases].
func PauseReleases(b *Batch, p *command.PauseReleases) command.Result {
	return b.changePace(p.Topic, func(pace *store.Pace) { pace.Paused = p.Paused })
}

// LimitReleases applies a [command.LimitReleases].
func LimitReleases(b *Batch, l *command.LimitReleases) command.Result {
	if l.PerSecond < 0 || l.PerSecond > command.MaxReleaseRate {
		return command.Result{Err: fmt.Errorf("%w rate %d: give from 1 to %d messages a second", command.ErrInvalid, l.PerSecond, command.MaxReleaseRate)}
	}
	return b.changePace(l.Topic, func(pace *store.Pace) { pace.PerSecond = l.PerSecond })
}

func (b *Batch) changePace(topic string, change func(*store.Pace)) command.Result {
	t, err := b.LiveTopic(topic)
	if err != nil {
		return command.Result{Err: err}
	}
	if t.ID <= store.LastSystemTopicID {
		return command.Result{Err: errSystemTopic(t)}
	}
	pace := t.Options.Pace
	change(&pace)
	if pace != t.Options.Pace {
		pace.NotBefore = b.Now
		b.ChangeOptions(t, func(o *store.TopicOptions) { o.Pace = pace })
		b.Wake(store.TimersSubject)
		b.Wake(store.MetadataSubject)
	}
	return command.Result{}
}

func errSystemTopic(t *store.Topic) error {
	return fmt.Errorf("%w: the topic %q is the broker's own; name the topic that the messages were sent to", command.ErrForbidden, t.Name)
}

// mustDefer reports whether a message that falls due in t has to join its timers. That
// lasts beyond the pace until the last deferred one has gone, or it would be overtaken.
func (b *Batch) mustDefer(t *store.Topic) bool {
	pace := t.Options.Pace
	switch {
	case t.Deleting:
		return false
	case pace.IsSet():
		return true
	case pace.LastDeferred == 0:
		return false
	}
	return b.hasTimerDueBy(t, pace.LastDeferred)
}

// hasTimerDueBy reads the index, since how stale a head is depends on where a replica cuts its batches.
func (b *Batch) hasTimerDueBy(t *store.Topic, due int64) bool {
	timers := timersOf(&b.Tables, t.ID)
	timers.Until = DueOrder(t.ID, StageTimer).Int64(due + 1)
	return b.countKeys(timers, 1) > 0
}

// excuseLateArrival precedes the deferral of a message that was sent or committed after its
// due time, which would otherwise count as late. If others wait, their lateness must still show.
func (b *Batch) excuseLateArrival(t *store.Topic) {
	if !b.hasTimerDueBy(t, b.Now) {
		b.ChangeOptions(t, func(o *store.TopicOptions) { o.Pace.NotBefore = max(o.Pace.NotBefore, b.Now) })
	}
}

// noteDeferred must accompany each timer that is scheduled for a time that has passed.
func (b *Batch) noteDeferred(t *store.Topic, due int64) {
	b.ChangeOptions(t, func(o *store.TopicOptions) { o.Pace.LastDeferred = max(o.Pace.LastDeferred, due) })
}

// deferRelease makes a timer of a pending message that is due.
func (b *Batch) deferRelease(d *Delayed) {
	b.unschedule(d)
	*d = Delayed{ID: d.ID, Host: d.Host, topic: d.topic, At: d.At, Stage: StageTimer, Due: d.Due}
	b.schedule(d)
	b.noteDeferred(b.TopicsByID.Get(d.topic), d.Due)
}

// deferPaced defers those of a level's due messages that must wait, and returns the rest.
func (b *Batch) deferPaced(due []Delayed) []Delayed {
	return slices.DeleteFunc(due, func(listed Delayed) bool {
		if !b.mustDefer(b.TopicsByID.Get(listed.topic)) {
			return false
		}
		if d, found := b.Delayed(listed.ID); found { // a slot lacks the host
			b.deferRelease(&d)
		}
		return true
	})
}

// releaseDeferred releases those of a topic's due timers that may have been deferred, and
// returns the rest. They can have joined the release order ahead of timers that had gone,
// which its runs do not allow, so their own entries record their end.
func (b *Batch) releaseDeferred(t *store.Topic, due []Delayed) []Delayed {
	for len(due) > 0 && due[0].Due <= t.Options.Pace.LastDeferred && !t.Deleting && b.Err == nil {
		d := &due[0]
		b.observeRelease(d)
		b.end(d, StageDelivered, b.deliver)
		due = due[1:]
	}
	return due
}

// allowance returns how many of its timers a topic may release now, up to most.
func (b *Batch) allowance(pace store.Pace, most int) int {
	switch {
	case pace.Paused || pace.NotBefore > b.Now:
		return 0
	case pace.PerSecond == 0:
		return most
	}
	unused := min(b.Now-pace.NotBefore, rateWindow)
	return min(most, int(1+unused/pace.Interval()))
}

// spendAllowance puts off a limited topic's next release, for some that began at a due time.
func (b *Batch) spendAllowance(t *store.Topic, firstDue int64, released int) {
	if pace := t.Options.Pace; pace.PerSecond > 0 {
		start := max(pace.NotBefore, firstDue, b.Now-rateWindow)
		b.ChangeOptions(t, func(o *store.TopicOptions) { o.Pace.NotBefore = start + int64(released)*pace.Interval() })
	}
}
