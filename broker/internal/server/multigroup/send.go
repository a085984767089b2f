package multigroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/compose"
	"github.com/tminusmq/tminus/internal/outcome"
)

// cancelsAtOnce bounds the cancels that one batch has under way.
const cancelsAtOnce = 32

// Send has a Raft group store a message or a batch, and repeats that through a failover, so
// the request must have an idempotency key. Its errors are those of [outcome.Retry].
//
// That Raft group replaces in one step what it holds itself. The others cancel replaceKeys
// first: the other way round, two replacements could cancel each other and leave none.
func Send(ctx context.Context, caller *forward.Caller, broker string, send core.SendRequest, replaceKeys []string) (core.SendReply, error) {
	cancelled, err := cancelElsewhere(ctx, caller, broker, &send, replaceKeys)
	var sent core.SendReply
	if err == nil {
		sent, err = forward.Ask(caller, core.Send, send).One(ctx, broker)
	}
	if err != nil && cancelled > 0 {
		return sent, outcome.Mark(fmt.Errorf("other brokers have cancelled what it replaces, but: %w", err), outcome.ErrUnknown)
	}
	if sent.Replaced != nil {
		*sent.Replaced += cancelled
	}
	return sent, err
}

func cancelElsewhere(ctx context.Context, caller *forward.Caller, broker string, send *core.SendRequest, keys []string) (cancelled int32, _ error) {
	if len(keys) == 0 {
		return 0, nil
	}
	list, err := caller.BrokersWithMessages(ctx)
	if err != nil {
		return 0, err
	}
	others := slices.DeleteFunc(list.All(), func(name string) bool { return name == broker })
	var count atomic.Int32
	var ambiguous atomic.Bool
	var cancels errgroup.Group
	cancels.SetLimit(cancelsAtOnce)
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		cancel := forward.Ask(caller, core.Amend, core.AmendRequest{
			Selector: core.Selector{Topic: send.Queue.Topic, Key: key}, Cancel: true, IdempotencyKey: compose.CancelAttempt(key, send.IdempotencyKey),
		})
		for _, other := range others {
			cancels.Go(func() error {
				reply, err := cancel.One(ctx, other)
				count.Add(int32(reply.Changed))
				if err == nil || errors.Is(err, outcome.ErrNotFound) {
					return nil
				}
				ambiguous.CompareAndSwap(false, errors.Is(err, outcome.ErrUnknown))
				return fmt.Errorf("cancel the key %.60q on the broker %q: %w", key, other, err)
			})
		}
	}
	if err = cancels.Wait(); ambiguous.Load() {
		err = outcome.Mark(err, outcome.ErrUnknown)
	}
	return count.Load(), err
}
