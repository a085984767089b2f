package forward

import (
	"cmp"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/transport"
)

// defaultLeaderWait is how long a request waits for a leader. It is within what stock clients wait.
const defaultLeaderWait = 2 * time.Second

// The refusals of this package.
var (
	ErrNoLeader = transport.Errorf(transport.ReplyUnavailable,
		"no leader is serving, so nothing was done; a majority of the nodes must be running and in touch (see tminus status)")
	ErrStopping = transport.Errorf(transport.ReplyUnavailable, "this node is stopping, so nothing was done; use another")
	ErrBusy     = transport.Errorf(transport.ReplyBusy, "this node is overloaded, so nothing was done; try again shortly")
)

// request is a client's request on its way to the leader.
type request struct {
	call     core.Request
	class    core.Class
	done     func(error)
	sequence uint64 // its place among the session's requests
	deadline time.Time
	ticket   metrics.Ticket
	cost     cost

	mayBeDone bool // by a leader that was lost, so it can no longer be refused
}

func newRequest(call core.Request, done func(error)) *request {
	r := &request{call: call, class: call.Spec().Class, done: done}
	r.startWait()
	return r
}

// startWait sets how long from now the request waits for a leader.
func (r *request) startWait() {
	r.deadline = time.Now().Add(cmp.Or(r.call.Envelope().LeaderWait, r.call.Spec().LeaderWait, defaultLeaderWait))
}
