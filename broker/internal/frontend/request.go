package frontend

import (
	"time"

	"github.com/tminusmq/tminus/broker/internal/leader"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// How long a request waits for a leader. Each is within what stock clients wait.
const (
	defaultLeaderWait = 2 * time.Second
	pullLeaderWait    = 4 * time.Second
	offsetLeaderWait  = 10 * time.Second
)

// departureLeaderWait outlasts the client, which will not say again that it has
// left. A leader that never hears of it leaves the member's queues unread for a while.
const departureLeaderWait = 30 * time.Second

// cppSendBackLeaderWait outlasts the C++ client too, which commits the message's
// offset whatever becomes of its send-back.
const cppSendBackLeaderWait = time.Hour

var (
	errNoLeader = transport.Errorf(transport.ReplyUnavailable,
		"no leader is serving, so nothing was done; a majority of the nodes must be running and in touch (see tminus status)")
	errLeaderFull = transport.Errorf(transport.ReplyUnavailable,
		"the leader has no room for another connection from this node, so nothing was done; connect to the leader, or raise its limit on open files")
	errStopping = transport.Errorf(transport.ReplyUnavailable, "this node is stopping, so nothing was done; use another")
	errBusy     = transport.Errorf(transport.ReplyBusy, "this node is overloaded, so nothing was done; try again shortly")
)

// request is a client's request on its way to the leader.
type request struct {
	*remoting.Frame
	kind     leader.Kind
	sequence uint64 // its place among the connection's requests
	deadline time.Time
	ticket   metrics.Ticket
	release  func() // gives back what it counts against the limits
}

func leaderWaitOf(frame *remoting.Frame, kind leader.Kind) time.Duration {
	switch code := frame.Code; {
	case code == remoting.RequestSendBack && frame.Language() == remoting.LanguageCPP:
		return cppSendBackLeaderWait
	case kind == leader.Pull:
		return pullLeaderWait
	case code == remoting.RequestQueryOffset:
		return offsetLeaderWait
	case code == remoting.RequestUnregister, code == leader.RequestGoodbye:
		return departureLeaderWait
	}
	return defaultLeaderWait
}

// nothingNew answers a pull so that the client pulls again from the same place.
func (r *request) nothingNew() *remoting.Frame {
	var h remoting.PullHeader
	if err := r.Decode(&h); err != nil {
		return r.ErrorReply(err)
	}
	return r.Reply(transport.ReplyNothingNew, &remoting.PullReply{NextOffset: h.Offset, MaxOffset: h.Offset}, nil)
}
