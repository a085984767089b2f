package client

import (
	"context"
	"fmt"
	"math"

	"github.com/tminusmq/tminus/client/internal/consume"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// Handler handles one message. Nil accepts it. An error or a panic brings it
// back later, until its retries are used up; see [MaxRetries] and [ErrGiveUp].
//
// A message may come more than once, as after a crash, so a handler should
// tolerate repeats. Its context has the values of the one given to
// [Client.Consume], but ends only 30 seconds after the consumer is stopped or
// loses the queue, or at once if an [Orderly] consumer loses its lock.
type Handler func(ctx context.Context, m *Message) error

// Consume joins a consumer group and passes its share of a topic's messages to
// handler, up to 20 at a time. The members of a group, stock clients included,
// divide the topic's queues among themselves, and must subscribe alike. A new
// group starts at the first message. The topic need not exist yet.
//
// Consume outlasts any outage, and returns when ctx ends or the client is
// closed. It then starts no more messages, waits for the running handlers,
// commits, and returns nil. It returns an error for what no retry can fix,
// such as a bad filter, or if that last commit fails.
//
// A client runs one Consume for a group at a time; see [AndTopic].
func (c *Client) Consume(ctx context.Context, topic, group string, handler Handler, options ...ConsumeOption) error {
	what := fmt.Sprintf("consume %.130q as %.130q", topic, group)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := c.enterGroup(group, stop); err != nil {
		return describe(what, err)
	}
	defer c.leaveGroup(group)
	return describe(what, consume.Run(ctx, c.network, c.consumerConfig(topic, group, handler, options)))
}

// StopIfDenied makes [Client.Consume] return [ErrDenied] at any denial. Without it, a
// member of a group that has joined keeps trying, so that it outlasts a mistake in
// its rights. A [Broadcast] consumer joins nothing, and always stops.
func StopIfDenied() ConsumeOption {
	return consumeOption(func(s *consumeSettings) { s.StopIfDenied = true })
}

func (c *Client) consumerConfig(topic, group string, handler Handler, options []ConsumeOption) consume.Config {
	s := consumeSettings{Config: consume.Config{
		Group:            group,
		Subscriptions:    []consume.Subscription{{Topic: topic}},
		Logger:           c.logger,
		From:             transport.FromFirstOffset,
		Concurrency:      20,
		MaxRetries:       16,
		PrefetchMessages: 1024,
		PrefetchBytes:    8 << 20,
	}}
	for _, option := range options {
		option.applyToConsumer(&s)
	}
	if s.Orderly && !s.limitsRetries {
		s.MaxRetries = math.MaxInt32
	}
	s.StopIfDenied = s.StopIfDenied || s.Broadcast
	if handler != nil {
		s.Handler = func(ctx context.Context, d consume.Delivery) error {
			m := messageOf(d.Record, d.Broker, d.Body)
			m.Retries = d.Retries
			return handler(ctx, m)
		}
	}
	return s.Config
}

func (c *Client) enterGroup(group string, stop context.CancelFunc) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return errClosed
	}
	if c.groups[group] != nil {
		// Two members with different topics would each leave half of their
		// own topic to the other, and nothing would say so.
		return outcome.Refuse(ErrInvalid, "this client already consumes for the group; add the topic to that call with AndTopic, or use another group")
	}
	c.groups[group] = stop
	c.consumers.Add(1)
	return nil
}

func (c *Client) leaveGroup(group string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.groups, group)
	c.consumers.Done()
}
