package fsm

import (
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Expire removes those of a topic's messages that the sweep kept and that may go
// by now, and those that are past the topic's maximum age.
type Expire struct {
	Topic string
	Scope Scope
	Quota Quota
}

func (*Expire) kind() kind     { return kindExpire }
func (*Expire) since() Version { return version2 }

func (e *Expire) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		e.Scope.fields(f)
		codec.PositionalField(f, 3, e.Quota.code)
		codec.TextField(f, 4, &e.Topic)
	})
}

func (e *Expire) apply(b *batch) Result {
	t := b.topics.Get(e.Topic)
	if t == nil || t.id == scheduleTopicID {
		return Result{}
	}
	result, _ := b.expire(t, e.Scope, e.Quota)
	return result
}

// expire also reports whether nothing is left that may go.
func (b *batch) expire(t *topic, scope Scope, quota Quota) (_ Result, finished bool) {
	m := newRemover(b)
	var decisions []removal
	left, finished := quota, true
	b.ok(b.visitExpired(b.writes, t, scope, b.now, func(r removal) bool {
		if finished = left.spend(r.Size); finished {
			decisions = append(decisions, r)
		}
		return finished
	}))
	finished = m.removeAll(t, decisions, quota) && finished
	result := m.finish()
	if finished {
		b.changeOptions(t, func(o *topicOptions) { o.hasKept = b.hasKept(t) })
	}
	return result, finished
}

func (b *batch) hasKept(t *topic) bool {
	return slices.ContainsFunc(b.queuesOf(t), func(ref queueRef) bool {
		head, found, err := findSlot(b.writes, ref, b.bounds.Get(ref).Min)
		return b.ok(err) && found && head.Position < b.logStart
	})
}

// visitExpired passes each the messages of a topic that may go, for as long as it
// returns true.
func (s *tables) visitExpired(index pebble.Reader, t *topic, scope Scope, now int64, each func(removal) bool) error {
	p, err := s.policyOf(index, t, scope, now)
	if err != nil {
		return err
	}
	more := true
	visit := func(ref queueRef, at slot) (goes bool, err error) {
		decision, goes, err := p.decide(ref.id, at, at.Position < s.logStart)
		if goes {
			more = each(decision)
		}
		return goes && more, err
	}
	for _, ref := range s.queuesOf(t) {
		next := s.bounds.Get(ref).Max
		err = scanSlots(index, ref, s.bounds.Get(ref).Min, next, func(offset int64, at slot) (bool, error) {
			next = offset + 1
			return visit(ref, at)
		})
		// A letter that was sent again does not wait for older ones that were not.
		if _, isLetter := t.letterOwner(); isLetter && more && err == nil {
			err = scanResent(index, ref, next, func(at slot) (bool, error) { return visit(ref, at) })
		}
		if err != nil || !more {
			break
		}
	}
	return err
}

// ExpiringTopics returns the topics in which an [Expire] may find something, sorted.
func (v *View) ExpiringTopics() (names []string) {
	for name, t := range v.own.topics.All() {
		if t.options.hasKept || t.options.maxAge != 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// CanExpire reports whether an [Expire] at that time would remove a message.
func (v *View) CanExpire(topic string, scope Scope, now time.Time) (can bool, err error) {
	err = v.withFiles(func(st *readState) error {
		t := st.topics.Get(topic)
		if t == nil {
			return nil
		}
		return st.visitExpired(st.index, t, scope, unixNanos(now), func(removal) bool {
			can = true
			return false
		})
	})
	return can, err
}
