package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// BulkOption adjusts [Client.CancelAll], [Client.MoveAll] or [Client.ShiftAll].
type BulkOption func(*bulkOptions)

type bulkOptions struct {
	id       string
	progress func(transport.BulkChange)
}

// OnProgress has report called about once a second, until the change is done.
func OnProgress(report func(transport.BulkChange)) BulkOption {
	return func(o *bulkOptions) { o.progress = report }
}

// BulkID names the change, which otherwise gets a random id. A call that repeats the id of one
// that runs in the topic, or that ended in the last ten minutes, only waits for that one's result.
func BulkID(id string) BulkOption { return func(o *bulkOptions) { o.id = id } }

// CancelAll cancels the messages that are pending now and that query selects, however many
// they are. The zero query selects the whole topic. It waits for the end, and returns exactly
// how many were cancelled, and how many were released before their turn came.
//
// The cluster does the work, in steps and across failovers, and goes on if ctx ends. The
// error then matches [ErrUnknown], and the result has the id for a repeat with [BulkID].
func (c *Client) CancelAll(ctx context.Context, topic string, query PendingQuery, options ...BulkOption) (transport.BulkChange, error) {
	what := fmt.Sprintf("cancel in bulk in %.130q", topic)
	return c.changeInBulk(ctx, what, topic, query, remoting.StartBulkChangeHeader{Cancel: true}, options)
}

// MoveAll is like [Client.CancelAll], but gives the messages one new due time.
func (c *Client) MoveAll(ctx context.Context, topic string, query PendingQuery, to When, options ...BulkOption) (transport.BulkChange, error) {
	what := fmt.Sprintf("move in bulk in %.130q", topic)
	if to == nil {
		return transport.BulkChange{}, describe(what, outcome.Refuse(ErrInvalid, "no time is given; use After or At"))
	}
	after, at, err := to.millis()
	if err != nil {
		return transport.BulkChange{}, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	return c.changeInBulk(ctx, what, topic, query, remoting.StartBulkChangeHeader{AfterMillis: after, AtMillis: at}, options)
}

// ShiftAll is like [Client.CancelAll], but adds by, which may be negative, to each message's
// due time, once. A message that it takes into the past is due at once.
func (c *Client) ShiftAll(ctx context.Context, topic string, query PendingQuery, by time.Duration, options ...BulkOption) (transport.BulkChange, error) {
	what := fmt.Sprintf("shift in bulk in %.130q", topic)
	if by.Milliseconds() == 0 {
		return transport.BulkChange{}, describe(what, outcome.Refuse(ErrInvalid, "the shift %s is less than a millisecond", by))
	}
	return c.changeInBulk(ctx, what, topic, query, remoting.StartBulkChangeHeader{ShiftMillis: by.Milliseconds()}, options)
}

func (c *Client) changeInBulk(ctx context.Context, what, topic string, query PendingQuery, start remoting.StartBulkChangeHeader, options []BulkOption) (transport.BulkChange, error) {
	o := bulkOptions{id: rand.Text(), progress: func(transport.BulkChange) {}}
	for _, option := range options {
		option(&o)
	}
	filter, err := query.header(topic)
	if err := errors.Join(transport.CheckTopic(topic), err); err != nil {
		return transport.BulkChange{}, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	start.Topic, start.ID = topic, o.id
	start.Key, start.KeyPrefix, start.Tag = filter.Key, filter.KeyPrefix, filter.Tag
	start.FromMillis, start.UntilMillis = filter.FromMillis, filter.UntilMillis
	return run(ctx, c, what, func(ctx context.Context) (transport.BulkChange, error) {
		parts, err := fanout.Call[transport.BulkChange]{
			Brokers: c.network.BrokersWithMessages,
			Ask:     c.askStartBulkChange(remoting.NewRequest(remoting.RequestStartBulkChange, &start, nil)),
			Changed: func(transport.BulkChange) bool { return true },
		}.Run(ctx)
		if err != nil {
			return transport.BulkChange{ID: o.id}, err
		}
		return c.followBulkChange(ctx, start.BulkChangeHeader, parts, o.progress)
	})
}

func (c *Client) askStartBulkChange(frame *remoting.Frame) fanout.Ask[transport.BulkChange] {
	return func(ctx context.Context, broker string) (part transport.BulkChange, _ error) {
		reply, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: frame, Changes: true})
		if err != nil {
			return part, err
		}
		if err := remoting.DecodeReply(reply, &part); err != nil {
			return part, outcome.MarkAmbiguous(fmt.Errorf("the broker's answer is unreadable: %s", err.Error()))
		}
		return part, nil
	}
}

// followBulkChange asks each Raft group until its part is done. The broker holds each reply for a while.
func (c *Client) followBulkChange(ctx context.Context, which remoting.BulkChangeHeader, parts []merge.Answer[transport.BulkChange], progress func(transport.BulkChange)) (transport.BulkChange, error) {
	ask := askJSON[transport.BulkChange](c, remoting.RequestBulkChange, &which)
	for !merge.BulkChange(parts).Done {
		progress(merge.BulkChange(parts))
		for i, part := range parts {
			if part.Value.Done {
				continue
			}
			latest, err := ask.One(ctx, part.Broker)
			if err != nil {
				// It is the question that was refused, so that error must not be wrapped.
				return merge.BulkChange(parts), fmt.Errorf("%w: it has started with the id %q, but cannot be followed: %s", ErrUnknown, which.ID, err.Error())
			}
			parts[i].Value = latest
		}
	}
	return merge.BulkChange(parts), nil
}
