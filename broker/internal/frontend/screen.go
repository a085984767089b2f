package frontend

import (
	"errors"

	"github.com/tminusmq/tminus/broker/internal/access"
	"github.com/tminusmq/tminus/broker/internal/leader"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// caller is what a session knows of its client. Only the goroutine that reads uses it.
type caller struct {
	slot     *slot
	admitted bool         // it is no longer anonymous; see [clientSlots]
	user     *access.User // who last proved to know a secret on this connection
}

// answerIfLocal returns the reply to a request that this node answers or denies, or nil for
// one that goes to the leader. A stranger's does not, as it would take one of the
// leader's relays. The leader checks the rest again, with their rights.
func (s *session) answerIfLocal(request *remoting.Frame) *remoting.Frame {
	open, err := s.guard.AwaitOpen(s.caller.slot.ctx)
	if err != nil {
		return request.ErrorReply(transport.Errorf(transport.ReplyUnavailable, "%v, so nothing was done", err))
	}
	if open {
		s.admitCaller()
		return s.answerLocally(request)
	}
	if request.Code == remoting.RequestRoute {
		return s.routeForAnyone(request)
	}

	_, forLeader := leader.KindOf(request.Code)
	switch err = s.authenticate(request); {
	case forLeader && errors.Is(err, access.ErrBehind):
		if s.cluster.Ready() {
			return nil // a node that is being filled serves users that it has yet to hear of
		}
		err = errNoLeader
	case err == nil && !forLeader:
		err = s.authorize(request)
	case err != nil && !transport.IsDenial(err):
		err = errStopping // or the connection was evicted, and gets no reply
	}
	if err != nil {
		access.LogDenial(s.logger, s.address, request, err)
		return request.ErrorReply(err)
	}
	return s.answerLocally(request)
}

// authenticate passes a request in the name of the connection's user without a look
// at its signature, which is checked with the rights. That secret needs no guessing.
func (s *session) authenticate(request *remoting.Frame) error {
	signature := request.Signature()
	if s.caller.user.SameLogin(s.guard.User(signature.User)) {
		return nil
	}
	user, err := s.guard.AuthenticateRequest(s.caller.slot.ctx, signature)
	if err != nil {
		return err
	}
	s.caller.user = user
	s.admitCaller()
	return nil
}

func (s *session) admitCaller() {
	if !s.caller.admitted {
		s.caller.admitted = true
		s.clients.keep(s.caller.slot)
		s.conn.ShareRoom(s.arrivingBytes) // between two frames, on the goroutine that reads them
	}
}

// authorize checks a request that this node answers.
func (s *session) authorize(request *remoting.Frame) error {
	_, err := s.guard.Check(request)
	if transport.IsDenial(err) { // the right may have been given a moment ago
		_ = s.guard.CatchUp(s.ctx) // without a leader, what this node knows must do
		_, err = s.guard.Check(request)
	}
	return err
}

// routeForAnyone catches up to learn whether a topic exists, where a user's
// connection would ask the leader. It ignores the signature, which could be a guess.
func (s *session) routeForAnyone(request *remoting.Frame) *remoting.Frame {
	if reply := s.answerLocally(request); reply != nil || s.caller.admitted {
		return reply
	}
	if s.guard.CatchUp(s.ctx) != nil {
		return request.ErrorReply(errNoLeader)
	}
	if reply := s.answerLocally(request); reply != nil {
		return reply
	}
	var h remoting.TopicHeader
	if err := request.Decode(&h); err != nil {
		return request.ErrorReply(err)
	}
	if h.Topic == transport.TraceTopic {
		return nil // the leader creates it, once
	}
	return request.ErrorReply(transport.Errorf(transport.ReplyNoTopic, "%v: %.130q", command.ErrNoTopic, h.Topic))
}

// claimant returns who signed a heartbeat, or why its claims do not count.
func (s *session) claimant(heartbeat *remoting.Frame) (name string, denial error) {
	if s.guard.Open() {
		return "", nil
	}
	user, err := s.guard.Check(heartbeat)
	if err != nil {
		return "", err
	}
	return user.Name, nil
}
