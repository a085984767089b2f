package core

import (
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// TopicConfig is what an operator sets of a topic.
type TopicConfig struct {
	Name        string
	ReadQueues  int32
	WriteQueues int32
	Perm        transport.Perm
}

// ListTopics returns the names of all topics that the caller may see.
var ListTopics = declare(Spec{Name: "list topics", Class: Repeatable}, anyUser, inline((*call).listTopics))

func (c *call) listTopics(None) ([]string, error) {
	return c.scope().topics(c.state.View().TopicNames()), nil
}

// GetTopic returns the topic of a name.
var GetTopic = declare(Spec{Name: "get topic", Class: Repeatable}, (*auth.User).MaySeeTopic, inline((*call).getTopic))

func (c *call) getTopic(name string) (TopicConfig, error) {
	t, err := c.routedTopic(name)
	return TopicConfig(t), err
}

// PutTopicRequest creates or changes a topic.
type PutTopicRequest struct {
	TopicConfig
	KeepQueues, KeepPerm bool // these make the values count only for a new topic
}

// PutTopic creates or changes a topic.
var PutTopic = declare(Spec{Name: "put topic", Class: Change},
	func(u *auth.User, r PutTopicRequest) error { return u.MayManageTopic(r.Name) }, (*call).putTopic)

func (c *call) putTopic(r PutTopicRequest, _ *None) error {
	t := command.Topic(r.TopicConfig)
	if old, exists := c.state.View().Topic(t.Name); exists {
		if r.KeepQueues {
			t.ReadQueues, t.WriteQueues = old.ReadQueues, old.WriteQueues
		}
		if r.KeepPerm {
			t.Perm = old.Perm
		}
	}
	if err := t.Check(); err != nil {
		return err
	}
	return c.propose(&command.PutTopic{Topic: t}, nil)
}

// DeleteTopic begins a deletion, and replies when the schedule has finished it.
var DeleteTopic = declare(Spec{Name: "delete topic", Class: Change}, (*auth.User).MayManageTopic, (*call).deleteTopic)

func (c *call) deleteTopic(name string, _ *None) error {
	deletion := &command.DeleteTopic{Name: name}
	if command.NewTopic(name, 1).Check() != nil || len(c.cluster.Brokers()) == 1 {
		return c.proposeAndContinue(deletion, func() error { return c.awaitDeletion(name) })
	}
	// The topic must not come back from the Raft groups that have yet to delete it.
	return c.proposeAndContinue(&command.MarkTopicsDeleted{Topics: []string{name}}, func() error {
		if _, err := c.log.Apply(deletion); err != nil {
			return err
		}
		return c.awaitDeletion(name)
	})
}

func (c *call) awaitDeletion(topic string) error {
	c.audit("deleting a topic", zap.String("topic", topic))
	for {
		changed := c.state.WatchMetadata()
		if !slices.Contains(c.state.View().DeletingTopics(), topic) {
			return nil
		}
		select {
		case <-changed:
		case <-c.session.Done():
			return ErrOutcomeUnknown
		}
	}
}

// DeleteRoute is what RocketMQ's tools ask of the name server after [DeleteTopic].
// It has nothing to do, since a route goes with its topic.
var DeleteRoute = declare(Spec{Name: "delete route", Class: Idempotent}, (*auth.User).MayManageTopic,
	func(c *call, _ string, _ *None) error { return c.finish(nil) })

// MaxAgeRequest gives the age at which a topic's messages go, whoever waits for them.
type MaxAgeRequest struct {
	Topic  string
	Millis int64 // 0 for none
}

// SetMaxAge sets a topic's maximum age.
var SetMaxAge = declare(Spec{Name: "set max age", Class: Change},
	func(u *auth.User, r MaxAgeRequest) error { return u.MayManageTopic(r.Topic) }, (*call).setMaxAge)

func (c *call) setMaxAge(r MaxAgeRequest, _ *None) error {
	// What is out of range stays so, and does not overflow.
	age := time.Duration(min(max(r.Millis, -1), command.MaxDelay.Milliseconds()+1)) * time.Millisecond
	return c.proposeAndAudit(&command.SetMaxAge{Topic: r.Topic, MaxAge: age},
		"an operator has set a topic's maximum age", zap.String("topic", r.Topic), zap.Duration("maxAge", age))
}
