package leader

import (
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/conf"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/remoting"
)

const maxConfigBytes = 64 << 10

func (c *call) topicList() error {
	return c.succeed(nil, remoting.EncodeBody(remoting.TopicList{Topics: c.state.View().TopicNames()}))
}

func (c *call) updateTopic() error {
	var h remoting.UpdateTopicHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	t := command.Topic{Name: h.Topic, ReadQueues: h.ReadQueues, WriteQueues: h.WriteQueues, Perm: h.Perm}
	if old, exists := c.state.View().Topic(t.Name); exists {
		if h.KeepQueues {
			t.ReadQueues, t.WriteQueues = old.ReadQueues, old.WriteQueues
		}
		if h.KeepPerm {
			t.Perm = old.Perm
		}
	}
	if err := t.Check(); err != nil {
		return err
	}
	return c.propose(&command.PutTopic{Topic: t}, c.acknowledge)
}

// deleteTopic begins a deletion, and replies when the schedule has finished it.
func (c *call) deleteTopic() error {
	var h remoting.TopicHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	return c.propose(&command.DeleteTopic{Name: h.Topic}, func(command.Result) error {
		c.logger.Info("deleting a topic", zap.String("topic", h.Topic), zap.Stringer("by", c.client.address))
		return c.background(func() error {
			for {
				changed := c.state.WatchMetadata()
				if !slices.Contains(c.state.View().DeletingTopics(), h.Topic) {
					return c.succeed(nil, nil)
				}
				select {
				case <-changed:
				case <-c.client.ctx.Done():
					return ErrOutcomeUnknown
				}
			}
		})
	})
}

// deleteRoute is what RocketMQ's tools ask of the name server after deleteTopic.
// Here a route goes with its topic, and no key and value are stored beside it.
func (c *call) deleteRoute() error { return c.succeed(nil, nil) }

func (c *call) updateConfig() error {
	if len(c.request.Body) > maxConfigBytes {
		return invalid(fmt.Errorf("the settings take %d bytes; the limit is %d", len(c.request.Body), maxConfigBytes))
	}
	settings, err := conf.Pairs(c.request.Body)
	if err != nil {
		return invalid(err)
	} else if len(settings) == 0 {
		return invalid(errors.New("the body has no key=value line"))
	}
	for _, setting := range settings {
		if err := conf.CheckLive(setting.Name); err != nil {
			return invalid(err)
		}
	}
	return c.propose(&command.Configure{Settings: settings}, func(command.Result) error {
		c.logger.Info("settings were changed", zap.Reflect("settings", settings), zap.Stringer("by", c.client.address))
		return c.succeed(nil, nil)
	})
}

func (c *call) removeNode() error {
	var h remoting.RemoveNodeHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	return c.background(func() error {
		if err := c.cluster.Remove(c.term, h.NodeID); errors.Is(err, cluster.ErrCannotRemove) {
			return invalid(err)
		} else if err != nil {
			return err
		}
		return c.succeed(nil, nil)
	})
}
