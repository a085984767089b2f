package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// replyTimeout is how long a reply may take, beyond a hold and the upload.
	replyTimeout = 10 * time.Second
	// slowestBytesPerSecond sets the allowance for the upload.
	slowestBytesPerSecond = 128 << 10

	// A reply that takes longer than these makes us look for a better node. A
	// held request is slow by design, and each look costs every node a request.
	overdue     = 300 * time.Millisecond
	overdueHeld = 2 * time.Second

	// otherPathDelay is how long to wait before trying another path to the same
	// leader. That may be merely busy, and a repeat would add to its load.
	otherPathDelay = 2 * time.Second
)

// Request is a frame for one broker name.
type Request struct {
	Broker string
	Frame  *remoting.Frame

	// Changes says that it has an effect, so that a failure can be ambiguous.
	Changes bool
	// Hold is how long the broker may keep it on purpose.
	Hold time.Duration
	// Accept lists the reply codes that, like success, are not errors.
	Accept []transport.Code
}

func (r Request) uploadTime() time.Duration {
	return time.Duration(len(r.Frame.Body)) * time.Second / slowestBytesPerSecond
}

// Session is one producer's or consumer's connections to brokers. A broker knows a consumer by
// its connections, so each has a session of its own.
type Session struct {
	*Network
	pool *pool
	stop context.CancelFunc
}

// NewSession returns a session that connects when needed.
func (n *Network) NewSession(events Events) *Session {
	ctx, stop := context.WithCancel(n.ctx)
	return &Session{Network: n, pool: newPool(ctx, n.control.dialer, events), stop: stop}
}

// Close ends the session's connections, and leaves its network open.
func (s *Session) Close() { s.stop() }

// Do carries out a request that is safe to repeat. Its errors are [outcome.Retry]'s.
func (s *Session) Do(ctx context.Context, r Request) (reply *remoting.Frame, err error) {
	err = outcome.Retry(ctx, func(ctx context.Context) (err error) {
		reply, err = s.Try(ctx, r)
		return err
	})
	return reply, err
}

// Try makes one attempt at a request. Its errors are fit for [outcome.Retry].
func (s *Session) Try(ctx context.Context, r Request) (*remoting.Frame, error) {
	b := s.broker(r.Broker)
	target, err := b.current(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := s.call(ctx, b, target, r)
	if errors.Is(err, ErrDenied) {
		return nil, err
	} else if err != nil {
		if ctx.Err() == nil {
			b.invalidate(target)
		}
		if r.Changes && !errors.Is(err, transport.ErrNotSent) {
			err = outcome.MarkAmbiguous(err)
		}
		return nil, outcome.Mark(err, outcome.ErrUnavailable)
	}
	if reply.Code == transport.ReplySuccess || slices.Contains(r.Accept, reply.Code) {
		return reply, nil
	}
	err = replyError(reply)
	if errors.Is(err, outcome.ErrUnavailable) && reply.Code != transport.ReplyBusy {
		b.invalidate(target)
	}
	if r.Changes && isAmbiguousReply(reply.Code) {
		err = outcome.MarkAmbiguous(err)
	}
	return nil, err
}

// call waits for target's reply, unless that is overdue and another node serves.
func (s *Session) call(ctx context.Context, b *broker, target *choice, r Request) (*remoting.Frame, error) {
	timeout := replyTimeout + r.Hold + r.uploadTime()
	if target.status == nil {
		return s.pool.call(ctx, target.address, r.Frame, timeout) // RocketMQ has one master, and no use for a second try
	}
	watched, abandon := context.WithCancel(ctx)
	defer abandon()
	maxWait := overdue
	if r.Hold > 0 {
		maxWait = overdueHeld
	}
	otherPathAt := time.Now().Add(otherPathDelay + r.uploadTime())
	watch := time.AfterFunc(maxWait, func() {
		for live := true; live; live = ctxtime.Sleep(watched, maxWait/2) {
			c, err := b.recent(watched, maxWait/3)
			if err != nil || c.address == target.address || c.fitness < relaying || c.status == nil {
				continue
			}
			if c.status.LeaderID != target.status.LeaderID || time.Now().After(otherPathAt) {
				abandon()
			}
		}
	})
	defer watch.Stop()

	var reply *remoting.Frame
	var err error
	if len(target.status.Brokers) > 1 {
		reply, err = s.pool.callBroker(watched, target.address, target.status.BrokerName, r.Frame, timeout)
	} else {
		reply, err = s.pool.call(watched, target.address, r.Frame, timeout)
	}
	if err != nil && watched.Err() != nil && ctx.Err() == nil {
		// The caller cancelled nothing, so the error must not say so.
		left := fmt.Errorf("%s was slow to reply, and another node took over", target.address)
		if errors.Is(err, transport.ErrNotSent) {
			left = outcome.Mark(left, transport.ErrNotSent)
		}
		return nil, left
	}
	return reply, err
}
