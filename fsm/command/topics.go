package command

import (
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// MaxQueues limits the queues of one topic.
const MaxQueues = 1024

// Topic is a topic's configuration.
type Topic struct {
	Name        string
	ReadQueues  int32 // how many queues consumers are told of
	WriteQueues int32 // how many queues producers are told of
	Perm        transport.Perm
}

func (t *Topic) Code(c *codec.Codec) {
	codec.Text(c, &t.Name)
	codec.Int(c, &t.ReadQueues)
	codec.Int(c, &t.WriteQueues)
	codec.Int(c, &t.Perm)
}

// NewTopic returns a topic that can be read and written.
func NewTopic(name string, queues int32) Topic {
	return Topic{name, queues, queues, transport.PermRead | transport.PermWrite}
}

// TombstoneTopic marks the record that stands for a cancellation. It is in no queue.
const TombstoneTopic = "rmq_sys_tombstone"

// AbandonedTopic keeps the half messages on which no producer would decide.
const AbandonedTopic = "TRANS_CHECK_MAX_TIME_TOPIC"

// reservedTopics are those that tminus or RocketMQ keeps for itself.
var reservedTopics = []string{
	transport.ScheduleTopic, transport.TimerTopic, transport.TemplateTopic,
	"RMQ_SYS_TRANS_HALF_TOPIC", "RMQ_SYS_TRANS_OP_HALF_TOPIC", AbandonedTopic, TombstoneTopic,
}

// Check says why a topic cannot be created like this, if it cannot.
func (t Topic) Check() error {
	if err := transport.CheckTopic(t.Name); err != nil {
		return fmt.Errorf("%w topic: %w", ErrInvalid, err)
	}
	if slices.Contains(reservedTopics, t.Name) {
		return fmt.Errorf("%w: the topic %q is reserved for the broker; choose another name", ErrForbidden, t.Name)
	}
	if min(t.ReadQueues, t.WriteQueues) < 1 || max(t.ReadQueues, t.WriteQueues) > MaxQueues {
		return fmt.Errorf("%w topic %q: %d read and %d write queues; each count must be 1 to %d",
			ErrInvalid, t.Name, t.ReadQueues, t.WriteQueues, MaxQueues)
	}
	if t.Perm < 0 || t.Perm > transport.PermRead|transport.PermWrite|transport.PermTemplate {
		return fmt.Errorf("%w topic %q: perm is %d; use 2 to write, 4 to read or 6 for both", ErrInvalid, t.Name, t.Perm)
	}
	return nil
}

// QueueID names one queue of a topic.
type QueueID struct {
	Topic string
	ID    int32
}

func codeQueueID(c *codec.Codec, q *QueueID) {
	codec.Text(c, &q.Topic)
	codec.Int(c, &q.ID)
}

// CheckQueue returns [ErrNoQueue] unless the topic has a queue.
func (t *Topic) CheckQueue(id int32) error {
	if count := max(t.ReadQueues, t.WriteQueues); id < 0 || id >= count {
		return fmt.Errorf("%w: %d; the topic %q has queues 0 to %d", ErrNoQueue, id, t.Name, count-1)
	}
	return nil
}

// PutTopic creates a topic or changes it. It is refused if it takes queues from
// consumers that have unread messages. Others stay stored, and come back with the queues.
type PutTopic struct {
	Topic Topic
}

func (*PutTopic) kind() kind            { return kindPutTopic }
func (p *PutTopic) Code(c *codec.Codec) { p.Topic.Code(c) }

// DeleteTopic takes a topic out of use at once, and cancels as many of its
// pending messages as the quota allows, and then removes those that retention has
// kept. With the last of them, the topic goes.
// Until then it is listed as being deleted, and the command must be repeated.
type DeleteTopic struct {
	Name  string
	Quota Quota

	// Resume only carries on with a deletion. A late repeat of that cannot hit a
	// new topic of the same name.
	Resume bool
}

func (*DeleteTopic) kind() kind { return kindDeleteTopic }

func (d *DeleteTopic) Code(c *codec.Codec) {
	codec.Text(c, &d.Name)
	d.Quota.Code(c)
	codec.Bool(c, &d.Resume)
}
