package frontend

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/broker/internal/leader"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const flushTimeout = time.Second

// session is one client connection. One goroutine reads it and fills the queue;
// another, in dispatch.go, empties the queue towards the leader.
type session struct {
	*Frontend
	ctx          context.Context // ends when the node stops
	conn         *remoting.Conn
	address      netip.AddrPort
	requestQueue *requestQueue
	caller       caller

	lastSequence       uint64
	ownBytes, ownPulls *semaphore.Weighted

	leaderFull bool // the last relay was refused for want of room; only dispatch uses it

	mu     sync.Mutex
	claims leader.Claims
}

func (f *Frontend) serveClient(ctx context.Context, slot *slot) {
	socket, ok := f.secure(ctx, slot.socket)
	if !ok {
		return
	}
	address := socket.RemoteAddr().(*net.TCPAddr).AddrPort()
	s := &session{
		Frontend: f, ctx: ctx, conn: remoting.NewConn(socket), requestQueue: newRequestQueue(), caller: caller{slot: slot},
		address:  netip.AddrPortFrom(address.Addr().Unmap(), address.Port()),
		ownBytes: semaphore.NewWeighted(sessionWaitingBytes),
		ownPulls: semaphore.NewWeighted(sessionPulls),
	}
	s.conn.ShareRoom(f.anonymousBytes)
	if f.guard.Open() {
		s.conn.ShareRoom(f.arrivingBytes)
	}
	read := make(chan struct{})
	var dispatcher sync.WaitGroup
	dispatcher.Go(func() {
		s.dispatch(read)
		closeGently(ctx, s.conn)
	})

	if err := s.conn.Serve(s.receive); errors.Is(err, transport.ErrMalformed) {
		f.logger.Warn("closed a connection", zap.Stringer("from", s.address), zap.Error(err))
	}
	if len(s.hello().Memberships) > 0 && ctx.Err() == nil {
		goodbye := s.newRequest(remoting.NewRequest(leader.RequestGoodbye, nil, nil), leader.Repeatable)
		goodbye.release = func() {}
		s.requestQueue.put(goodbye)
	}
	close(read)
	dispatcher.Wait()
}

// closeGently gives the replies that are queued a moment to leave.
func closeGently(ctx context.Context, conn *remoting.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	_ = conn.Flush(ctx) // the connection is closed either way
	conn.Close()
}

func (s *session) newRequest(frame *remoting.Frame, kind leader.Kind) *request {
	s.lastSequence++
	return &request{Frame: frame, kind: kind, sequence: s.lastSequence, deadline: time.Now().Add(leaderWaitOf(frame, kind))}
}

func (s *session) receive(frame *remoting.Frame) {
	if frame.IsReply() {
		return // the stock Go client answers even one-way notices
	}
	// A client that does not read its replies is not read either.
	_ = s.conn.WaitWritable(s.ctx) // if that fails, so will the reply
	if !frame.IsShed() {           // its signature could not be checked, and admit refuses it
		if reply := s.answerIfLocal(frame); reply != nil {
			s.answer(frame, reply)
			return
		}
	}
	kind, _ := leader.KindOf(frame.Code)
	r := s.newRequest(frame, kind)
	r.ticket = s.meter.Begin(frame.Code)
	if err := s.admit(r); err != nil {
		refusal := r.ErrorReply(err)
		r.ticket.End(refusal)
		s.answer(frame, refusal)
		if errors.Is(err, errBusy) {
			s.pauseAfterBusy(frame)
		}
		return
	}
	s.noteClaims(frame)
	s.requestQueue.put(r)
}

// finish ends an admitted request.
func (s *session) finish(r *request, reply *remoting.Frame) {
	r.release()
	r.ticket.End(reply)
	s.answer(r.Frame, reply)
}

func (s *session) answer(request, reply *remoting.Frame) {
	if request.IsOneWay() {
		return
	}
	if misreads(request, reply) {
		s.logger.Warn("left a refused request unanswered, as its client would take the refusal for an answer",
			zap.Stringer("from", s.address), zap.Int32("code", int32(request.Code)), zap.String("refusal", reply.Remark))
		return
	}
	reply.Form, reply.Opaque = request.Form, request.Opaque // a relay has its own
	_ = s.conn.Send(reply)                                  // if the client has gone, nobody is left to tell
}

// noteClaims remembers which groups this connection is in, so that a new leader
// knows at once, without waiting for the next heartbeat.
func (s *session) noteClaims(frame *remoting.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch frame.Code {
	case remoting.RequestHeartbeat:
		user, denial := s.claimant(frame)
		if beat, err := leader.DecodeHeartbeat(frame); err == nil && denial == nil {
			s.claims = leader.ClaimsOf(beat)
			s.claims.User = user
		}
	case remoting.RequestUnregister:
		if h := new(remoting.UnregisterHeader); frame.Decode(h) == nil {
			s.claims = s.claims.Without(*h)
		}
	default:
	}
}

func (s *session) hello() leader.Hello {
	s.mu.Lock()
	defer s.mu.Unlock()
	return leader.Hello{Address: s.address, NodeID: s.cluster.Replica().ID(), Locked: s.guard.AlwaysLocked(), Claims: s.claims}
}
