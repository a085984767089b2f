package multigroup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// KeyedSend is a stock producer's send that has [core.SendKeys], in a cluster of several Raft groups.
type KeyedSend struct {
	core.SendRequest
	Keys   core.SendKeys
	Broker string // that the request's queue is in
}

// ShardingKey returns the key whose Raft group must store the send, or "" if any may.
func ShardingKey(keys core.SendKeys) string {
	if len(keys.Replace) > 0 {
		return keys.Replace[0] // replacements that meet in one Raft group leave one message
	}
	return keys.Idempotency // only the Raft group that saw the first send would know a repeat
}

// Run has the keys act on the whole topic. Its errors have reply codes, as the core's do.
func (s KeyedSend) Run(ctx context.Context, caller *forward.Caller) (reply core.SendReply, err error) {
	s.IdempotencyKey = cmp.Or(s.Keys.Idempotency, s.IdempotencyKey, rand.Text())
	if s.Keys.Cancel != "" {
		reply, err = s.cancel(ctx, caller)
	} else {
		reply, err = Send(ctx, caller, s.Broker, s.SendRequest, s.Keys.Replace)
	}
	_, hasCode := errors.AsType[*transport.ReplyError](err)
	switch {
	case errors.Is(err, outcome.ErrUnknown):
		err = transport.Errorf(transport.ReplyOutcomeUnknown, "%v", err)
	case err != nil && !hasCode:
		err = transport.Errorf(transport.ReplyUnavailable, "%v", err)
	}
	return reply, err
}

func (s KeyedSend) cancel(ctx context.Context, caller *forward.Caller) (core.SendReply, error) {
	result, err := Amend(ctx, caller, core.AmendRequest{
		Selector: core.Selector{Topic: s.Queue.Topic, Key: s.Keys.Cancel}, Cancel: true, IdempotencyKey: s.IdempotencyKey,
	})
	if errors.Is(err, outcome.ErrTooLate) || errors.Is(err, outcome.ErrCancelled) || errors.Is(err, outcome.ErrNotFound) {
		err = nil
	}
	return core.CancelReply(&s.SendRequest, result.Changed, result.State), err
}

// Amend cancels or moves in every Raft group, as [fanout.Amend] says. The change must have an idempotency key.
func Amend(ctx context.Context, caller *forward.Caller, change core.AmendRequest) (fanout.Amended, error) {
	ask := forward.Ask(caller, core.Amend, change)
	return fanout.Amend{
		Brokers: caller.BrokersWithMessages, ID: change.ID,
		Ask: func(ctx context.Context, broker string) (fanout.Amended, error) {
			reply, err := ask(ctx, broker)
			return fanout.Amended(reply), err
		},
		LivesOfKey: forward.Ask(caller, core.Life, core.LifeRequest{Topic: change.Topic, Word: change.Key}),
	}.Run(ctx)
}

// HasSeveral reports whether a cluster has more than one Raft group that may hold messages.
func HasSeveral(cluster transport.ClusterInfo) bool {
	return len(fanout.BrokersOf(cluster).InService().All()) > 1
}
