package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// maxTopicQueues only keeps the count within its field; the broker has a limit.
const maxTopicQueues = 1 << 16

// Status returns the cluster's nodes, leader, backlog and warnings, as the
// leader sees them or, if no leader answers, as another node does. It asks each
// node once and does not wait for the cluster. RocketMQ has no such report.
//
// With several Raft groups it has the nodes of all, and the sum of the backlogs
// of those that answer. It is ready if any is. Its ids are those of one of them.
func (c *Client) Status(ctx context.Context) (*transport.Status, error) {
	if err := c.enter(); err != nil {
		return nil, describe("read the status", err)
	}
	defer c.calls.Done()
	status, err := c.network.Status(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the status: %w: %w", ErrRefused, err)
	}
	fanout.AddOtherBrokers(ctx, status, c.network.StatusOf)
	return status, nil
}

// CreateTopic creates a topic with the given number of queues under each broker
// name, or sets that number if the topic exists. A consumer group can keep as many
// members busy as there are queues. A topic keeps its permissions, and a smaller
// number is refused while the queues that would go hold unread messages.
func (c *Client) CreateTopic(ctx context.Context, topic string, queues int) error {
	_, err := c.putTopic(ctx, topic, queues, false)
	return err
}

// EnsureTopic is [Client.CreateTopic], but leaves a topic that exists as it is. It
// returns the most queues that clients can use under one broker name. RocketMQ
// knows no such request, and sets the topic's queues and permissions.
func (c *Client) EnsureTopic(ctx context.Context, topic string, queues int) (int, error) {
	return c.putTopic(ctx, topic, queues, true)
}

func (c *Client) putTopic(ctx context.Context, topic string, queues int, keepQueues bool) (usable int, err error) {
	what := fmt.Sprintf("create the topic %.130q", topic)
	if err := transport.CheckTopic(topic); err != nil {
		return 0, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	if queues < 1 || queues > maxTopicQueues {
		return 0, describe(what, outcome.Refuse(ErrInvalid, "a topic cannot have %d queues; give a small positive number, such as 4", queues))
	}
	defer c.network.ForgetRoute(topic)
	frame := remoting.NewRequest(remoting.RequestUpdateTopic, &remoting.UpdateTopicHeader{
		Topic: topic, ReadQueues: int32(queues), WriteQueues: int32(queues), Perm: transport.PermRead | transport.PermWrite,
		KeepQueues: keepQueues, KeepPerm: true,
	}, nil)
	err = c.retry(ctx, what, func(ctx context.Context) error {
		brokers, err := c.changeAll(ctx, frame)
		if err != nil {
			return err
		}
		// RocketMQ tells its name servers only after it has replied. A route lists
		// no queue of a topic that allows nothing.
		route, err := c.network.Route(ctx, topic)
		if err != nil || !keepQueues && !slices.Contains([]int{0, brokers * queues}, max(len(route.Readable), len(route.Writable))) {
			return outcome.MarkAmbiguous(outcome.Mark(errors.New("the name server does not list the topic's queues yet"), ErrUnavailable))
		}
		for _, q := range slices.Concat(route.Readable, route.Writable) {
			usable = max(usable, int(q.ID)+1)
		}
		return nil
	})
	return usable, err
}

// DeleteTopic deletes a topic with its messages, and cancels what is pending
// for it. Their ids are forgotten. A topic that does not exist is no error. A
// very large backlog can outlast the call, which then fails with [ErrUnknown]
// and is safe to repeat.
func (c *Client) DeleteTopic(ctx context.Context, topic string) error {
	what := fmt.Sprintf("delete the topic %.130q", topic)
	if err := transport.CheckTopic(topic); err != nil {
		return describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	defer c.network.ForgetRoute(topic)
	frame := remoting.NewRequest(remoting.RequestDeleteTopic, &remoting.TopicHeader{Topic: topic}, nil)
	return c.changeEverywhere(ctx, what, frame)
}

// Setting is one of the broker's settings, named as in broker.conf.
type Setting struct {
	Name  string
	Value string
}

// Config returns the broker's settings, sorted by name. If there are several
// broker names, they are those of the first that is up.
func (c *Client) Config(ctx context.Context) ([]Setting, error) {
	var settings []Setting
	err := c.retry(ctx, "read the settings", func(ctx context.Context) error {
		list, err := c.network.BrokerList(ctx)
		if err != nil {
			return err
		}
		pairs, err := c.session.Settings(ctx, list.Up[0])
		if err != nil {
			return err
		}
		for name, value := range pairs {
			settings = append(settings, Setting{name, value})
		}
		return nil
	})
	slices.SortFunc(settings, func(a, b Setting) int { return cmp.Compare(a.Name, b.Name) })
	return settings, err
}

// SetConfig changes settings, under every broker name.
func (c *Client) SetConfig(ctx context.Context, settings ...Setting) error {
	const what = "change the settings"
	if len(settings) == 0 {
		return describe(what, outcome.Refuse(ErrInvalid, "no setting is given"))
	}
	var lines []byte
	for _, s := range settings {
		if s.Name == "" || strings.ContainsAny(s.Name, "=:#! \t\r\n\\") || strings.ContainsAny(s.Value, "\r\n\\") {
			return describe(what, outcome.Refuse(ErrInvalid, "%.60q=%.60q is not a name and a one-line value without backslashes", s.Name, s.Value))
		}
		lines = fmt.Appendf(lines, "%s=%s\n", s.Name, s.Value)
	}
	return c.retry(ctx, what, func(ctx context.Context) error {
		_, err := c.changeAll(ctx, remoting.NewRequest(remoting.RequestUpdateConfig, nil, lines))
		return err
	})
}

// changeAll makes one attempt at a change under every broker name, and counts
// those that routes list.
func (c *Client) changeAll(ctx context.Context, frame *remoting.Frame) (int, error) {
	list, err := c.network.BrokerList(ctx)
	brokers := list.All()
	for i, broker := range brokers {
		if _, err := c.session.Try(ctx, link.Request{Broker: broker, Frame: frame, Changes: true}); err != nil && i > 0 {
			return 0, outcome.MarkAmbiguous(fmt.Errorf("done for %v, but not for %q: %w", brokers[:i], broker, err))
		} else if err != nil {
			return 0, err
		}
	}
	return len(list.InService().Up), err
}
