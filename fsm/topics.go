package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

const (
	// MaxQueues limits the queues of one topic.
	MaxQueues = 1024

	// maxTopics also limits groups, since each has a retry topic.
	maxTopics = 100_000
)

// Topic is a topic's configuration.
type Topic struct {
	Name        string
	ReadQueues  int32 // how many queues consumers are told of
	WriteQueues int32 // how many queues producers are told of
	Perm        transport.Perm
}

func (t *Topic) code(c *codec.Codec) {
	codec.Text(c, &t.Name)
	codec.Int(c, &t.ReadQueues)
	codec.Int(c, &t.WriteQueues)
	codec.Int(c, &t.Perm)
}

// NewTopic returns a topic that can be read and written.
func NewTopic(name string, queues int32) Topic {
	return Topic{name, queues, queues, transport.PermRead | transport.PermWrite}
}

// reservedTopics are those that tminus or RocketMQ keeps for itself.
var reservedTopics = []string{
	transport.ScheduleTopic, transport.TimerTopic, transport.TemplateTopic,
	"RMQ_SYS_TRANS_HALF_TOPIC", "RMQ_SYS_TRANS_OP_HALF_TOPIC", abandonedTopic, tombstoneTopic,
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

// topicID stands for a topic's name in index keys.
type topicID uint32

const (
	scheduleTopicID   topicID = 1
	abandonedTopicID  topicID = 2
	lastSystemTopicID topicID = 15
)

type topic struct {
	Topic
	id    topicID
	since int64 // the log's end when it was made; older records are of an earlier topic of its name

	deleting bool
	purged   string // while deleting, the key of its due order at which to go on

	options    topicOptions // stored under a key of their own
	usedQueues int32        // none from this one up has ever had a message; not stored
}

func (t *topic) code(c *codec.Codec) {
	t.Topic.code(c)
	codec.Int(c, &t.id)
	codec.Int(c, &t.since)
	codec.Bool(c, &t.deleting)
	codec.Text(c, &t.purged)
}

var systemTopics = []topic{
	{Topic: Topic{transport.ScheduleTopic, MaxLevels, MaxLevels, transport.PermRead}, id: scheduleTopicID},
	{Topic: Topic{abandonedTopic, 1, 1, transport.PermRead}, id: abandonedTopicID},
}

func (s *store) loadTopic(_ key, value []byte) error {
	t := new(topic)
	if err := codec.Decode(value, t.code); err != nil {
		return err
	}
	s.addTopic(t)
	return s.findTimerHead(s.index, t.id, prefixed(dueOrder(t.id, stageTimer)))
}

// liveTopic returns a topic that exists and is not being deleted.
func (s *tables) liveTopic(name string) (*topic, error) {
	if t := s.topics.Get(name); t != nil && !t.deleting {
		return t, nil
	}
	return nil, fmt.Errorf("%w: %.130q", ErrNoTopic, name)
}

func (s *tables) checkTopicLimit(name string) error {
	if s.topics.Len() >= maxTopics && s.topics.Get(name) == nil {
		return fmt.Errorf("%w: the topic %q cannot be created: the limit is %d topics, one of which goes to each consumer group",
			ErrForbidden, name, maxTopics)
	}
	return nil
}

// CheckTopicLimit says why a topic cannot be created, if it does not exist and the
// limit is reached. Apply checks that again.
func (v *View) CheckTopicLimit(name string) error {
	return v.own.checkTopicLimit(name)
}

func (b *batch) checkTopicLimit(name string) error {
	if b.version < version2 {
		return nil
	}
	return b.store.checkTopicLimit(name)
}

// checkPut says why a topic cannot be made or changed like this now, if it cannot.
func (b *batch) checkPut(config Topic) error {
	if t := b.topics.Get(config.Name); t != nil && t.deleting {
		return fmt.Errorf("%w: the topic %q is being deleted; try again when that is done", ErrForbidden, t.Name)
	}
	return cmp.Or(config.Check(), b.checkTopicLimit(config.Name))
}

// PutTopic creates a topic or changes it. It is refused if it takes queues from
// consumers that have unread messages. Others stay stored, and come back with the queues.
type PutTopic struct {
	Topic Topic
}

func (*PutTopic) kind() kind            { return kindPutTopic }
func (p *PutTopic) code(c *codec.Codec) { p.Topic.code(c) }

func (p *PutTopic) apply(b *batch) Result {
	if err := b.checkPut(p.Topic); err != nil {
		return Result{Err: err}
	}
	if t := b.topics.Get(p.Topic.Name); t != nil && b.version >= version2 && p.Topic.ReadQueues < t.ReadQueues {
		if unread := b.unreadFrom(t, p.Topic.ReadQueues); unread > 0 {
			return Result{Err: fmt.Errorf("%w: the topic %q has %d unread messages in the queues from %d up, which a shrink would hide; "+
				"have them consumed first. Lowering only the write queues (mqadmin updateTopic -r %d -w %[4]d) keeps new ones out",
				ErrForbidden, t.Name, unread, p.Topic.ReadQueues, t.ReadQueues)}
		}
	}
	b.putTopic(p.Topic)
	return Result{}
}

func (b *batch) putTopic(config Topic) *topic {
	t := b.topics.Get(config.Name)
	if t == nil {
		b.lastTopicID++
		t = &topic{Topic: config, id: b.lastTopicID, since: b.log.End()}
		b.addTopic(t)
		b.continueOffsets(t)
	}
	if slices.Contains(b.brokerState.DeletedTopics, t.Name) {
		(&MarkTopicsDeleted{Topics: []string{t.Name}, Undo: true}).apply(b)
	}
	t.Topic = config
	b.saveTopic(t)
	return t
}

func topicKey(name string) key { return newKey(spaceTopic).text(name) }

func (b *batch) saveTopic(t *topic) {
	b.put(topicKey(t.Name), t.code)
	b.noteTopicChanged(t)
	b.wake(metadataSubject)
}

// Topic returns a topic's configuration, and whether it exists.
func (v *View) Topic(name string) (Topic, bool) {
	if t := v.own.topics.Get(name); t != nil && !t.deleting {
		return t.Topic, true
	}
	return Topic{}, false
}

// TopicNames returns the name of every topic, sorted.
func (v *View) TopicNames() []string {
	return slices.Sorted(v.own.topics.Keys())
}
