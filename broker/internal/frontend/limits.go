package frontend

import (
	"context"
	"time"

	"github.com/tminusmq/tminus/broker/internal/leader"
	"github.com/tminusmq/tminus/transport/remoting"
)

// What one node takes on. Past these, a request gets "busy" at once.
const (
	maxPulls         = 50_000
	maxWaitingBytes  = 64 << 20
	maxArrivingBytes = 128 << 20
)

const (
	// sessionWaitingBytes is how much one connection may have under way before
	// it is no longer read, so that one client cannot use up the node's share.
	sessionWaitingBytes = remoting.MaxFrameBytes
	sessionPulls        = 8192

	// requestOverheadBytes is about what a request costs beyond its frame.
	requestOverheadBytes = 2 << 10
	// maxPullBytes is the largest pull request that is counted only as a pull.
	maxPullBytes = 2 << 10

	refusedBytesPerSecond = 32 << 20
	longestRefusalPause   = time.Second
)

func costOf(request *remoting.Frame) int {
	return min(request.Size()+requestOverheadBytes, sessionWaitingBytes)
}

// admit counts a request against the limits of the connection and the node.
func (s *session) admit(r *request) error {
	own, shared, cost := s.ownBytes, s.waitingBytes, int64(costOf(r.Frame))
	switch {
	case s.ctx.Err() != nil:
		return errStopping
	case r.IsShed():
		return errBusy
	case r.kind == leader.Pull && r.Size() <= maxPullBytes:
		// Pulls are held for long, so waiting for one to end would not do.
		own, shared, cost = s.ownPulls, s.pulls, 1
		if !own.TryAcquire(cost) {
			return errBusy
		}
	case own.Acquire(s.ctx, cost) != nil:
		return errStopping
	}
	if !shared.TryAcquire(cost) {
		own.Release(cost)
		return errBusy
	}
	r.release = func() {
		shared.Release(cost)
		own.Release(cost)
	}
	return nil
}

// pauseAfterBusy bounds what a node spends on requests that it has no room for.
// Clients that try again at once would leave no time for those that it took.
func (s *session) pauseAfterBusy(refused *remoting.Frame) {
	ctx, cancel := context.WithTimeout(s.ctx, longestRefusalPause)
	defer cancel()
	if s.refusals.WaitN(ctx, costOf(refused)) != nil { // at once, if the wait would be longer
		<-ctx.Done()
	}
}
