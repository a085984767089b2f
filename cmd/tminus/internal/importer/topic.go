package importer

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/transport"
)

// topic is one of tminus's, with all of RocketMQ's queues that go into it.
type topic struct {
	name   string
	owner  string   // as in a [route]
	queues []*queue // by broker name and id

	groups    []string // that have offsets in it
	consumers []string // the groups that still consume it in RocketMQ

	marks  map[markKey]transport.ImportMark
	failed atomic.Bool // some of it could not be copied

	queued, pending   counter
	recalled, tooLate atomic.Int64
}

type markKey struct {
	raftGroup *raftGroup
	log       string
}

// queue is one of RocketMQ's. Its stretch is all that it holds.
type queue struct {
	source.Stretch
	broker    *broker
	route     route
	committed map[string]int64 // by group

	topic *topic
	place place
}

func (q *queue) logName() string { return q.broker.logName(q.Stretch) }

// offsetOf returns where a group would go on in RocketMQ.
func (q *queue) offsetOf(group string) int64 { return min(max(q.committed[group], q.From), q.Until) }

// unconsumed returns what some group has yet to consume. If no group has ever read
// the topic, that is all of it. So it is for dead letters, which wait for an operator.
func (q *queue) unconsumed() source.Stretch {
	s := q.Stretch
	if len(q.topic.groups) > 0 && !q.topic.holdsDeadLetters() {
		s.From = s.Until
		for _, group := range q.topic.groups {
			s.From = min(s.From, q.offsetOf(group))
		}
	}
	return s
}

func (t *topic) holdsDeadLetters() bool { return strings.HasPrefix(t.name, transport.DeadLetterPrefix) }

// hasOneQueue reports whether tminus gives the topic one queue in each Raft group.
func (t *topic) hasOneQueue() bool { return t.owner != "" || t.holdsDeadLetters() }

// takesParked reports whether the topic's pending messages are copied in this run.
func (t *topic) takesParked() bool { return len(t.consumers) == 0 && !t.failed.Load() }

func (t *topic) findGroups(brokers []*broker) {
	if t.owner != "" {
		t.groups = append(t.groups, t.owner)
	}
	for _, q := range t.queues {
		t.groups = slices.AppendSeq(t.groups, maps.Keys(q.committed))
	}
	t.groups = slices.DeleteFunc(sortedSet(t.groups), func(group string) bool { return transport.CheckGroup(group) != nil })
	for _, b := range brokers {
		for group := range b.Consumers {
			if consumes(b.Catalog, group, t.name) {
				t.consumers = append(t.consumers, group)
			}
		}
	}
	t.consumers = sortedSet(t.consumers)
}

// consumes reports whether a group's members read a topic. Those that choose
// their own queues declare no subscription.
func consumes(c *source.Catalog, group, topic string) bool {
	subscriptions := c.Consumers[group].Subscriptions
	if len(subscriptions) == 0 {
		_, hasOffsets := c.OffsetsIn(topic)[group]
		return hasOffsets
	}
	_, subscribes := subscriptions[topic]
	return subscribes || topic == transport.RetryPrefix+group
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
