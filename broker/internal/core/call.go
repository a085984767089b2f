package core

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
)

// call is one request while the leader carries it out.
type call struct {
	*leader
	session *Session
	user    *auth.User // nil if the broker is open
	done    func(error)
}

// finish ends the call. It returns nil, for a handler to return.
func (c *call) finish(err error) error {
	c.done(withReplyCode(err))
	return nil
}

// propose finishes the call with the failure of a command, or else with what then
// returns. That may be nil. It runs where results are handed out, so it must be quick.
func (c *call) propose(cmd command.Command, then func(command.Result) error) error {
	c.log.Propose(cmd, func(result command.Result, err error) {
		if err = errors.Join(err, result.Err); err == nil && then != nil {
			err = then(result)
		}
		c.done(withReplyCode(err))
	})
	return nil
}

// proposeAndAudit is [call.propose] for an operator's change, which is logged if it is made.
func (c *call) proposeAndAudit(cmd command.Command, event string, details ...zap.Field) error {
	return c.propose(cmd, func(command.Result) error {
		c.audit(event, details...)
		return nil
	})
}

func (c *call) audit(event string, details ...zap.Field) {
	c.logger.Info(event, append(details, zap.Stringer("by", c.session.address))...)
}

// proposeAndContinue is [call.propose] for a rest that may wait.
func (c *call) proposeAndContinue(cmd command.Command, rest func() error) error {
	c.log.Propose(cmd, func(result command.Result, err error) {
		if err = errors.Join(err, result.Err); err != nil {
			c.done(withReplyCode(err))
		} else {
			go func() { c.done(withReplyCode(rest())) }()
		}
	})
	return nil
}

// inBackground finishes the call on a goroutine of its own.
func (c *call) inBackground(rest func() error) error {
	go func() { c.done(withReplyCode(rest())) }()
	return nil
}

// Most operations are a plain function from their argument to their reply. The
// four below make a handler of one, and differ in when and where it runs.

// inline runs it at once, so it must be quick.
func inline[A, R any](answer func(*call, A) (R, error)) handler[A, R] {
	return func(c *call, argument A, reply *R) (err error) {
		*reply, err = answer(c, argument)
		return c.finish(err)
	}
}

// background lets it wait.
func background[A, R any](answer func(*call, A) (R, error)) handler[A, R] {
	return func(c *call, argument A, reply *R) error {
		return c.inBackground(func() (err error) {
			*reply, err = answer(c, argument)
			return err
		})
	}
}

// afterBarrier lets it wait, and runs it once the state is known to hold all that
// was acknowledged before the request, by whichever leader.
func afterBarrier[A, R any](answer func(*call, A) (R, error)) handler[A, R] {
	return func(c *call, argument A, reply *R) error {
		return c.proposeAndContinue(&command.Barrier{}, func() (err error) {
			*reply, err = answer(c, argument)
			return err
		})
	}
}

// asReport is [afterBarrier] for what may read much. Only a few of those run at once.
func asReport[A, R any](answer func(*call, A) (R, error)) handler[A, R] {
	return afterBarrier(func(c *call, argument A) (reply R, _ error) {
		if !acquire(c.session.ctx, c.reports) {
			return reply, ErrNotLeader
		}
		defer func() { <-c.reports }()
		return answer(c, argument)
	})
}

func acquire(ctx context.Context, slots chan<- struct{}) bool {
	select {
	case slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
