package client

import (
	"context"
	"errors"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// AllowPartial returns a context in which lists, counts and reports leave out
// the Raft groups that are down, and call missing with each one's broker name.
// Without it, or with nil, they wait for all, and fail with [ErrUnavailable].
//
// It has no effect on changes, and never yields [ErrNotFound] for something that
// a missing group may have.
func AllowPartial(ctx context.Context, missing func(broker string)) context.Context {
	return fanout.AllowPartial(ctx, missing)
}

// run carries out a call that does its own retrying, and names it in its error.
func run[T any](ctx context.Context, c *Client, what string, call func(context.Context) (T, error)) (value T, err error) {
	if err = c.enter(); err == nil {
		defer c.calls.Done()
		value, err = call(ctx)
	}
	return value, describe(what, err)
}

// tryTminus makes one attempt at a request that RocketMQ would not understand.
func (c *Client) tryTminus(ctx context.Context, request link.Request) (*remoting.Frame, error) {
	if isTminus, err := c.network.IsTminus(ctx, request.Broker); err != nil {
		return nil, err
	} else if !isTminus {
		return nil, outcome.Mark(errors.New("this needs tminus, and the broker is RocketMQ"), ErrUnsupported)
	}
	return c.session.Try(ctx, request)
}

// askJSON asks by a request that is answered with JSON.
func askJSON[T any](c *Client, code transport.Code, header remoting.Header) fanout.Ask[T] {
	return func(ctx context.Context, broker string) (answer T, _ error) {
		reply, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: remoting.NewRequest(code, header, nil)})
		if err == nil {
			err = remoting.DecodeReply(reply, &answer)
		}
		return answer, err
	}
}

// askAll asks every Raft group that may hold messages.
func askAll[T any](ctx context.Context, c *Client, what string, ask fanout.Ask[T]) ([]merge.Answer[T], error) {
	return run(ctx, c, what, fanout.Call[T]{Brokers: c.network.BrokersWithMessages, Ask: ask}.Run)
}

// query is [askAll] by [askJSON].
func query[T any](ctx context.Context, c *Client, what string, code transport.Code, header remoting.Header) ([]merge.Answer[T], error) {
	return askAll(ctx, c, what, askJSON[T](c, code, header))
}

// changeEverywhere has every Raft group carry out some requests, in order. Each must
// be safe to repeat.
func (c *Client) changeEverywhere(ctx context.Context, what string, frames ...*remoting.Frame) error {
	_, err := run(ctx, c, what, fanout.Call[struct{}]{
		Ask: func(ctx context.Context, broker string) (done struct{}, _ error) {
			for i, frame := range frames {
				if _, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: frame, Changes: true}); err != nil && i > 0 {
					return done, outcome.MarkAmbiguous(err)
				} else if err != nil {
					return done, err
				}
			}
			return done, nil
		},
		Brokers: c.network.BrokerList, // one that is waiting has adopted topics too
		Changed: func(struct{}) bool { return true },
	}.Run)
	return err
}
