package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// TopicID stands for a topic's name in index keys.
type TopicID uint32

// The broker's own topics have fixed ids.
const (
	ScheduleTopicID   TopicID = 1
	AbandonedTopicID  TopicID = 2
	LastSystemTopicID TopicID = 15
)

// Topic is a topic as the tables have it.
type Topic struct {
	command.Topic
	ID    TopicID
	Since int64 // the log's end when it was made; older records are of an earlier topic of its name

	Deleting bool
	Purged   string // while deleting, the key of its due order at which to go on

	Options    TopicOptions // stored under a key of their own
	UsedQueues int32        // none from this one up has ever had a message; not stored
}

func (t *Topic) Code(c *codec.Codec) {
	t.Topic.Code(c)
	codec.Int(c, &t.ID)
	codec.Int(c, &t.Since)
	codec.Bool(c, &t.Deleting)
	codec.Text(c, &t.Purged)
}

// DeadLetterOwner returns the group whose dead letters the topic holds, if it does.
func (t *Topic) DeadLetterOwner() (group string, isLetter bool) {
	return strings.CutPrefix(t.Name, transport.DeadLetterPrefix)
}

var systemTopics = []Topic{
	systemTopic(ScheduleTopicID, transport.ScheduleTopic, command.MaxLevels),
	systemTopic(AbandonedTopicID, command.AbandonedTopic, 1),
}

func systemTopic(id TopicID, name string, queues int32) Topic {
	return Topic{ID: id, Topic: command.Topic{Name: name, ReadQueues: queues, WriteQueues: queues, Perm: transport.PermRead}}
}

func (s *Store) loadTopic(_ Key, value []byte) error {
	t := new(Topic)
	if err := codec.Decode(value, t.Code); err != nil {
		return err
	}
	s.AddTopic(t)
	return nil
}

// LiveTopic returns a topic that exists and is not being deleted.
func (s *Tables) LiveTopic(name string) (*Topic, error) {
	if t := s.Topics.Get(name); t != nil && !t.Deleting {
		return t, nil
	}
	return nil, fmt.Errorf("%w: %.130q", command.ErrNoTopic, name)
}

func topicKey(name string) Key { return NewKey(SpaceTopic).Text(name) }

// SaveTopic stores a topic that was made or changed, but not its options.
func (b *Batch) SaveTopic(t *Topic) {
	b.Put(topicKey(t.Name), t.Code)
	b.noteTopicChanged(t)
	b.Wake(MetadataSubject)
}

// RemoveTopic deletes a topic's configuration, and takes it and its queues out of the tables.
func (b *Batch) RemoveTopic(t *Topic) {
	for id := range t.UsedQueues {
		b.Bounds.Delete(QueueRef{t.ID, id})
	}
	b.Delete(topicKey(t.Name))
	b.unsavedTallies[t.ID] = nil
	b.unlistTopic(t)
	b.noteTopicChanged(t)
	b.Wake(MetadataSubject)
}

// TopicOptions is the part of a topic that can gain fields.
type TopicOptions struct {
	MaxAge   time.Duration // 0 for none
	HasKept  bool          // the sweep has left some of its messages behind
	ManyKeys bool          // it has parked a message with more than OrdinaryKeys
	Gaps     int64         // of dead letters: the offsets within its queues' bounds that have no message
	Resent   int64         // of dead letters: how many of its messages have been sent again

	Pace        Pace
	BulkChanges int // how many are running
}

func (o *TopicOptions) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &o.MaxAge)
		codec.BoolField(f, 2, &o.HasKept)
		codec.BoolField(f, 3, &o.ManyKeys)
		codec.IntField(f, 4, &o.Gaps)
		codec.IntField(f, 25, &o.Resent)
		paceFields(f, &o.Pace)
		codec.IntField(f, 24, &o.BulkChanges)
	})
}

func (s *Store) loadTopicOptions(k Key, value []byte) error {
	t := s.TopicsByID.Get(TopicID(k.Uint32At(1)))
	if t == nil {
		return fmt.Errorf("the index has options of the topic %d, which it lacks", k.Uint32At(1))
	}
	return codec.Decode(value, t.Options.Code)
}

// ChangeOptions stores a topic's options, if change makes them differ.
func (b *Batch) ChangeOptions(t *Topic, change func(*TopicOptions)) {
	before := t.Options
	change(&t.Options)
	if t.Options != before {
		b.Put(TopicPrefix(SpaceTopicOptions, t.ID), t.Options.Code)
		b.noteTopicChanged(t)
	}
}
