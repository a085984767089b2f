package forward

import (
	"context"
	"net"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/internal/filelimit"
)

// What one node takes on. Past these, a request gets "busy" at once.
const (
	maxPolls        = 50_000
	maxWaitingBytes = 64 << 20
)

const (
	// sessionWaitingBytes is how much one session may have under way before its
	// client is no longer read, so that one client cannot use up the node's share.
	sessionWaitingBytes = 16 << 20
	sessionPolls        = 8192

	// requestOverheadBytes is about what a request costs beyond its own bytes.
	requestOverheadBytes = 2 << 10
	// maxPollBytes is the largest poll that is counted only as a poll.
	maxPollBytes = 2 << 10

	refusedBytesPerSecond = 32 << 20
	longestRefusalPause   = time.Second
)

// cost is what a request counts against a limit of its session and one of the node.
type cost struct {
	own, shared *semaphore.Weighted
	weight      int64
}

func (c cost) release() {
	if c.weight > 0 {
		c.shared.Release(c.weight)
		c.own.Release(c.weight)
	}
}

func weightOf(bytes int) int { return min(bytes+requestOverheadBytes, sessionWaitingBytes) }

func (s *Session) admit(r *request) error {
	bytes := r.call.Envelope().Bytes
	c := cost{s.ownBytes, s.waitingBytes, int64(weightOf(bytes))}
	switch {
	case s.ctx.Err() != nil:
		return ErrStopping
	case r.class == core.Poll && bytes <= maxPollBytes:
		// Polls are held for long, so waiting for one to end would not do.
		c = cost{s.ownPolls, s.polls, 1}
		if !c.own.TryAcquire(c.weight) {
			return ErrBusy
		}
	case c.own.Acquire(s.ctx, c.weight) != nil:
		return ErrStopping
	}
	if !c.shared.TryAcquire(c.weight) {
		c.own.Release(c.weight)
		return ErrBusy
	}
	r.cost = c
	return nil
}

// pauseAfterBusy bounds what a node spends on requests that it has no room for.
// Clients that try again at once would leave no time for those that it took.
func (s *Session) pauseAfterBusy(refusedBytes int) {
	ctx, cancel := context.WithTimeout(s.ctx, longestRefusalPause)
	defer cancel()
	if s.refusals.WaitN(ctx, weightOf(refusedBytes)) != nil { // at once, if the wait would be longer
		<-ctx.Done()
	}
}

// relayShare counts other nodes' relays against their share of the limit on open files.
type relayShare struct {
	*semaphore.Weighted
	refusals *filelimit.Log
}

func newRelayShare(logger *zap.Logger) relayShare {
	files := filelimit.Current()
	cause := files.Exhausted(files.Relays, "relays from other nodes")
	return relayShare{semaphore.NewWeighted(int64(files.Relays)), filelimit.NewLog(logger, "refused a relay", cause)}
}

// admit closes the socket if there is no room for it.
func (r relayShare) admit(socket net.Conn) bool {
	if r.TryAcquire(1) {
		return true
	}
	r.refusals.Add(socket.RemoteAddr())
	_ = socket.Close() // it carried nothing
	return false
}
