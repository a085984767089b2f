package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

type partialKey struct{}

// AllowPartial returns a context in which lists, counts and reports leave out
// the Raft groups that are down, and call missing with each one's broker name.
// Without it, or with nil, they wait for all, and fail with [ErrUnavailable].
//
// It has no effect on changes, and never yields [ErrNotFound] for something that
// a missing group may have.
func AllowPartial(ctx context.Context, missing func(broker string)) context.Context {
	return context.WithValue(ctx, partialKey{}, missing)
}

// watchMissing returns ctx as it is, but for noting a Raft group that it leaves out.
func watchMissing(ctx context.Context) (_ context.Context, broker *string) {
	broker = new(string)
	if tell, _ := ctx.Value(partialKey{}).(func(string)); tell != nil {
		ctx = AllowPartial(ctx, func(name string) {
			*broker = name
			tell(name)
		})
	}
	return ctx, broker
}

func errNoAnswer(broker string) error {
	return link.Refuse(ErrUnavailable, "no broker that is up knows of it, and %q is down", broker)
}

// fanOut is one call that goes to every Raft group of a cluster.
type fanOut[T any] struct {
	what string
	// ask makes one attempt at one Raft group. [ErrNotFound] counts as an answer.
	ask func(ctx context.Context, broker string) (T, error)

	// brokers, if set, says whom to ask, instead of all that may hold messages.
	brokers func(context.Context) (link.BrokerList, error)
	// changed is set for a change, and reports whether an answer says it made one.
	changed func(T) bool
	// conclusive, if set, reports whether an answer makes the others needless.
	conclusive func(T) bool
}

// brokerResult is one Raft group's answer.
type brokerResult[T any] struct {
	broker string
	answer T
	err    error
}

// run returns the answers of the Raft groups that know the subject, by broker name.
// There is at least one. A group that has answered is not asked again.
func (f fanOut[T]) run(ctx context.Context, c *Client) (results []brokerResult[T], err error) {
	missing, _ := ctx.Value(partialKey{}).(func(string))
	if f.brokers == nil {
		f.brokers = c.network.BrokersWithMessages
	}
	answered := map[string]brokerResult[T]{}
	var skipped []string
	err = c.retry(ctx, f.what, func(ctx context.Context) error {
		// A group that was added a moment ago may hold the subject, so no cache will do.
		list, err := f.brokers(ctx)
		asked := list.All()
		if missing != nil && f.changed == nil {
			asked, skipped = list.Up, list.Down
		}
		err = cmp.Or(err, f.askAll(ctx, asked, answered))

		notFound := link.Mark(errors.New("the route lists no broker"), ErrNotFound)
		results = nil
		for _, broker := range slices.Sorted(maps.Keys(answered)) {
			if result := answered[broker]; result.err == nil {
				results = append(results, result)
			} else {
				notFound = result.err
			}
		}
		some := func(is func(T) bool) bool {
			return is != nil && slices.ContainsFunc(results, func(result brokerResult[T]) bool { return is(result.answer) })
		}
		switch {
		case some(f.conclusive):
			skipped = nil
			return nil
		case err != nil && some(f.changed):
			return link.MarkAmbiguous(fmt.Errorf("done on the brokers that answered, but %w", err))
		case err != nil || len(results) > 0 || len(skipped) > 0:
			return err
		}
		return notFound
	})
	if err != nil {
		return nil, err
	} else if len(results) == 0 {
		return nil, describe(f.what, errNoAnswer(skipped[0]))
	}
	for _, broker := range skipped {
		missing(broker)
	}
	return results, nil
}

// askAll asks those of the brokers that have not answered, all at once.
func (f fanOut[T]) askAll(ctx context.Context, brokers []string, answered map[string]brokerResult[T]) (failure error) {
	replies := make([]brokerResult[T], len(brokers))
	var asking sync.WaitGroup
	for i, broker := range brokers {
		var known bool
		replies[i], known = answered[broker]
		if !known {
			asking.Go(func() {
				answer, err := f.ask(ctx, broker)
				replies[i] = brokerResult[T]{broker, answer, err}
			})
		}
	}
	asking.Wait()
	var ambiguous bool
	for _, result := range replies {
		if result.err == nil || errors.Is(result.err, ErrNotFound) {
			answered[result.broker] = result
			continue
		}
		// A refusal that no retry would fix ends the call, so it is the one to tell.
		ambiguous = ambiguous || link.IsAmbiguous(result.err)
		if failure == nil || !errors.Is(result.err, ErrUnavailable) {
			failure = result.err
			if len(brokers) > 1 {
				failure = fmt.Errorf("at the broker %q: %w", result.broker, result.err)
			}
		}
	}
	if ambiguous {
		return link.MarkAmbiguous(failure)
	}
	return failure
}

// tryTminus makes one attempt at a request that RocketMQ would not understand.
func (c *Client) tryTminus(ctx context.Context, request link.Request) (*remoting.Frame, error) {
	if isTminus, err := c.network.IsTminus(ctx, request.Broker); err != nil {
		return nil, err
	} else if !isTminus {
		return nil, link.Mark(errors.New("this needs tminus, and the broker is RocketMQ"), ErrUnsupported)
	}
	return c.session.Try(ctx, request)
}

// askJSON makes one attempt at a request that is answered with JSON.
func askJSON[T any](ctx context.Context, c *Client, broker string, code transport.Code, header remoting.Header) (answer T, err error) {
	reply, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: remoting.NewRequest(code, header, nil)})
	if err == nil {
		err = link.DecodeBody(reply, &answer)
	}
	return answer, err
}

// query sends every Raft group a request that is answered with JSON.
func query[T any](ctx context.Context, c *Client, what string, code transport.Code, header remoting.Header) ([]brokerResult[T], error) {
	return fanOut[T]{what: what, ask: func(ctx context.Context, broker string) (T, error) {
		return askJSON[T](ctx, c, broker, code, header)
	}}.run(ctx, c)
}

// queryBroker sends such a request to one Raft group.
func queryBroker[T any](ctx context.Context, c *Client, what, broker string, code transport.Code, header remoting.Header) (answer T, err error) {
	err = c.retry(ctx, what, func(ctx context.Context) (err error) {
		answer, err = askJSON[T](ctx, c, broker, code, header)
		return err
	})
	return answer, err
}

// changeEverywhere has every Raft group carry out some requests, in order. Each must
// be safe to repeat.
func (c *Client) changeEverywhere(ctx context.Context, what string, frames ...*remoting.Frame) error {
	_, err := fanOut[struct{}]{
		what: what,
		ask: func(ctx context.Context, broker string) (done struct{}, _ error) {
			for i, frame := range frames {
				if _, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: frame, Changes: true}); err != nil && i > 0 {
					return done, link.MarkAmbiguous(err)
				} else if err != nil {
					return done, err
				}
			}
			return done, nil
		},
		brokers: c.network.BrokerList, // one that is waiting has adopted topics too
		changed: func(struct{}) bool { return true },
	}.run(ctx, c)
	return err
}
