package forward

import (
	"context"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
)

// errAbandoned ends a request whose caller no longer waits, if it can have changed nothing.
var errAbandoned = transport.Errorf(transport.ReplyUnavailable, "the leader did not answer in time")

// Call has a handler carry out an operation, and waits for the reply.
//
// If ctx ends first, the request may still go on. So one that changes something gets a moment more to
// settle, and then fails with [core.ErrOutcomeUnknown].
func Call[A, R any](ctx context.Context, handler core.Handler, op *core.Operation[A, R], envelope core.Envelope, argument A) (reply R, err error) {
	call, done := op.New(envelope, argument), make(chan error, 1)
	handler.Handle(call, func(err error) { done <- err })
	select {
	case err = <-done:
	case <-ctx.Done():
		err = abandon(call.Spec().Class, done)
	}
	if err != nil {
		return reply, err // the leader may still be writing call.Reply
	}
	return call.Reply, nil
}

func abandon(class core.Class, done <-chan error) error {
	if class != core.Change && class != core.Idempotent {
		return errAbandoned
	}
	select {
	case err := <-done:
		return err
	case <-time.After(settleTimeout):
		return core.ErrOutcomeUnknown
	}
}
