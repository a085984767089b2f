package fsm

import (
	"fmt"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// topicOptions is the part of a topic that can gain fields.
type topicOptions struct {
	maxAge   time.Duration // 0 for none
	hasKept  bool          // the sweep has left some of its messages behind
	manyKeys bool          // it has parked a message with more than OrdinaryKeys
	gaps     int64         // of dead letters: the offsets within its queues' bounds that have no message
}

func (o *topicOptions) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &o.maxAge)
		codec.BoolField(f, 2, &o.hasKept)
		codec.BoolField(f, 3, &o.manyKeys)
		codec.IntField(f, 4, &o.gaps)
	})
}

func (s *store) loadTopicOptions(k key, value []byte) error {
	t := s.topicsByID.Get(topicID(k.uint32At(1)))
	if t == nil {
		return fmt.Errorf("the index has options of the topic %d, which it lacks", k.uint32At(1))
	}
	return codec.Decode(value, t.options.code)
}

// changeOptions stores a topic's options, if change makes them differ.
func (b *batch) changeOptions(t *topic, change func(*topicOptions)) {
	before := t.options
	change(&t.options)
	if t.options != before {
		b.put(topicPrefix(spaceTopicOptions, t.id), t.options.code)
		b.noteTopicChanged(t)
	}
}

// SetMaxAge has a topic's messages removed at an age, even those that a group has
// yet to consume. Zero undoes that.
type SetMaxAge struct {
	Topic  string
	MaxAge time.Duration
}

func (*SetMaxAge) kind() kind     { return kindSetMaxAge }
func (*SetMaxAge) since() Version { return version2 }

func (m *SetMaxAge) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &m.Topic)
		codec.IntField(f, 2, &m.MaxAge)
	})
}

func (m *SetMaxAge) apply(b *batch) Result {
	t, err := b.liveTopic(m.Topic)
	switch {
	case err != nil:
		return Result{Err: err}
	case t.id == scheduleTopicID:
		return Result{Err: fmt.Errorf("%w: the topic %q holds pending messages, which are never dropped", ErrForbidden, t.Name)}
	case m.MaxAge != 0 && (m.MaxAge < time.Second || m.MaxAge > MaxDelay):
		return Result{Err: fmt.Errorf("%w maximum age %s: give from one second to ten years", ErrInvalid, m.MaxAge)}
	}
	b.changeOptions(t, func(o *topicOptions) { o.maxAge = m.MaxAge })
	b.wake(metadataSubject)
	return Result{}
}

// MaxAge returns what [SetMaxAge] has set for a topic, or 0.
func (v *View) MaxAge(topic string) time.Duration {
	if t := v.own.topics.Get(topic); t != nil {
		return t.options.maxAge
	}
	return 0
}
