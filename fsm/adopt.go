package fsm

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// SharedTopic is a topic as the cluster's other Raft groups learn of it. A retry
// topic also stands for its consumer group.
type SharedTopic struct {
	Topic
	Reads []string `json:",omitempty"` // the topics that the consumer group subscribes to
	Off   string   `json:",omitempty"` // why it is switched off

	// MaxAge is no part of an [Adopt]. It takes a [SetMaxAge] of its own.
	MaxAge time.Duration `json:",omitempty"`
}

// SharedTopics returns all topics but the broker's own, in no order.
func (v *View) SharedTopics() ([]SharedTopic, error) {
	return read(v, func(st *readState) ([]SharedTopic, error) { return st.sharedTopics() })
}

func (s *readState) sharedTopics() ([]SharedTopic, error) {
	reads, off := map[string][]string{}, map[string]string{}
	readsErr := s.scanSubscribers(newKey(spaceSubscription), func(group, topic string) { reads[group] = append(reads[group], topic) })
	offErr := scan(s.index, prefixed(newKey(spaceGroupOff)), func(k key, value []byte) (bool, error) {
		var reason string
		err := codec.Decode(value, textValue(&reason))
		off[textAt(k, 1)] = reason
		return true, err
	})
	all := make([]SharedTopic, 0, s.topics.Len())
	for _, t := range s.topics.All() {
		if t.id <= lastSystemTopicID || t.deleting {
			continue
		}
		shared := SharedTopic{Topic: t.Topic, MaxAge: t.options.maxAge}
		if group, isRetry := strings.CutPrefix(t.Name, transport.RetryPrefix); isRetry {
			shared.Reads, shared.Off = reads[group], off[group]
		}
		all = append(all, shared)
	}
	return all, errors.Join(readsErr, offErr)
}

// Adopt creates topics that a neighbour has. It leaves alone those that exist
// here or are kept out.
//
// With a retry topic comes its consumer group, as if that subscribed now.
// Producers may learn of this Raft group before its consumers do, and one that
// starts from the last offset would otherwise skip what they sent in between.
type Adopt struct {
	Topics []SharedTopic
}

func (*Adopt) kind() kind { return kindAdopt }

func (a *Adopt) code(c *codec.Codec) {
	codec.List(c, &a.Topics, func(c *codec.Codec, t *SharedTopic) {
		t.code(c)
		codec.List(c, &t.Reads, codec.Text)
		codec.Text(c, &t.Off)
	})
}

func (a *Adopt) apply(b *batch) (result Result) {
	for _, t := range a.Topics {
		if b.topics.Get(t.Name) != nil || b.checkPut(t.Topic) != nil || slices.Contains(b.brokerState.DeletedTopics, t.Name) {
			continue
		}
		b.putTopic(t.Topic)
		result.Count++
		if group, isRetry := strings.CutPrefix(t.Name, transport.RetryPrefix); isRetry && checkGroup(group) == nil {
			b.adoptGroup(group, t)
		}
	}
	return result
}

func (b *batch) adoptGroup(group string, t SharedTopic) {
	if len(t.Reads) > 0 || t.Off != "" {
		b.ensureGroup(group)
	}
	if t.Off != "" {
		b.put(groupKey(spaceGroupOff, group), textValue(&t.Off))
	}
	for _, topic := range t.Reads {
		if !b.get(startKey(group, topic), number(new(int64))) {
			b.noteStart(group, topic)
			// The first heartbeat replaces this. Until then it makes the lag count.
			standIn := Join{group, Member{Subscriptions: []Subscription{{Topic: topic, FilterKind: transport.FilterTag, Filter: "*"}}}}
			b.subscribe(standIn)
		}
	}
}
