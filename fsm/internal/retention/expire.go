package retention

import (
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Expire applies a [command.Expire].
func Expire(b *messages.Batch, e *command.Expire) command.Result {
	t := b.Topics.Get(e.Topic)
	if t == nil || t.ID == store.ScheduleTopicID {
		return command.Result{}
	}
	result, _ := ExpireTopic(b, t, e.Scope, e.Quota)
	return result
}

// ExpireTopic also reports whether nothing is left that may go.
func ExpireTopic(b *messages.Batch, t *store.Topic, scope command.Scope, quota command.Quota) (_ command.Result, finished bool) {
	m := newRemover(b)
	var decisions []Removal
	left, finished := quota, true
	b.OK(VisitExpired(&b.Tables, b.Writes, t, scope, b.Now, func(r Removal) bool {
		finished = left.Spend(r.Size)
		if finished {
			decisions = append(decisions, r)
		}
		return finished
	}))
	finished = m.removeAll(t, decisions, quota) && finished
	result := m.finish()
	if finished {
		b.ChangeOptions(t, func(o *store.TopicOptions) { o.HasKept = hasKept(b, t) })
	}
	return result, finished
}

func hasKept(b *messages.Batch, t *store.Topic) bool {
	return slices.ContainsFunc(b.QueuesOf(t), func(ref store.QueueRef) bool {
		head, found, err := store.FindSlot(b.Writes, ref, b.Bounds.Get(ref).Min)
		return b.OK(err) && found && head.Position < b.LogStart
	})
}

// VisitExpired passes each the messages of a topic that may go, for as long as it
// returns true.
func VisitExpired(s *store.Tables, index store.Reader, t *store.Topic, scope command.Scope, now int64, each func(Removal) bool) error {
	p, err := policyOf(s, index, t, scope, now)
	if err != nil {
		return err
	}
	more := true
	visit := func(ref store.QueueRef, at store.Slot) (goes bool, err error) {
		decision, goes, err := p.decide(ref.ID, at, at.Position < s.LogStart)
		if goes {
			more = each(decision)
		}
		return goes && more, err
	}
	for _, ref := range s.QueuesOf(t) {
		next := s.Bounds.Get(ref).Max
		err = store.ScanSlots(index, ref, s.Bounds.Get(ref).Min, next, func(offset int64, at store.Slot) (bool, error) {
			next = offset + 1
			return visit(ref, at)
		})
		// A letter that was sent again does not wait for older ones that were not.
		if _, isLetter := t.DeadLetterOwner(); isLetter && more && err == nil {
			err = scanResent(index, ref, next, func(at store.Slot) (bool, error) { return visit(ref, at) })
		}
		if err != nil || !more {
			break
		}
	}
	return err
}

// SetMaxAge applies a [command.SetMaxAge].
func SetMaxAge(b *messages.Batch, m *command.SetMaxAge) command.Result {
	t, err := b.LiveTopic(m.Topic)
	switch {
	case err != nil:
		return command.Result{Err: err}
	case t.ID == store.ScheduleTopicID:
		return command.Result{Err: fmt.Errorf("%w: the topic %q holds pending messages, which are never dropped", command.ErrForbidden, t.Name)}
	case m.MaxAge != 0 && (m.MaxAge < time.Second || m.MaxAge > command.MaxDelay):
		return command.Result{Err: fmt.Errorf("%w maximum age %s: give from one second to ten years", command.ErrInvalid, m.MaxAge)}
	}
	b.ChangeOptions(t, func(o *store.TopicOptions) { o.MaxAge = m.MaxAge })
	b.Wake(store.MetadataSubject)
	return command.Result{}
}
