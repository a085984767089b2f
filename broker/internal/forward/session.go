package forward

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/metrics"
)

// Session is one client's way to the leaders of one Raft group, one after another.
// Callers fill its queue; its own goroutine, in dispatch.go, empties it.
type Session struct {
	*Forwarder
	ctx      context.Context // ends when the node stops
	broker   string
	address  netip.AddrPort
	notifier core.Notifier
	queue    *requestQueue

	ownBytes    [len(sizeClasses)]*budget
	ownPolls    *budget
	reservation atomic.Pointer[cost]
	refused     atomic.Int64 // bytes, since its last pause

	closed  chan struct{} // no more requests will come
	stopped chan struct{} // all have been answered

	mu     sync.Mutex
	claims core.Claims
}

// Open returns a session with the Raft group of a broker name. When ctx ends, it answers
// the requests that are under way and refuses the rest. The caller must call [Session.Close].
func (f *Forwarder) Open(ctx context.Context, broker string, address netip.AddrPort, notifier core.Notifier) *Session {
	s := &Session{
		Forwarder: f, ctx: ctx, broker: broker, address: address, notifier: notifier, queue: newRequestQueue(),
		ownPolls: newBudget(sessionPolls), closed: make(chan struct{}), stopped: make(chan struct{}),
	}
	for i, class := range sizeClasses {
		s.ownBytes[i] = newBudget(class.perSession)
	}
	go s.dispatch()
	return s
}

// Handle implements [core.Handler]. It waits while the session has too much under way,
// and for a moment if the node has.
func (s *Session) Handle(call core.Request, done func(error)) {
	r := newRequest(call, done)
	var err error
	if r.cost, err = s.admit(r); err != nil {
		s.Refuse(call.Spec().Metric, call.Envelope().Bytes, err, done)
		return
	}
	r.ticket = s.config.Measure(call.Spec().Metric)
	s.mu.Lock()
	s.claims = s.config.Core.ClaimsAfter(s.claims, call)
	s.mu.Unlock()
	if !s.queue.add(r) {
		s.finish(r, ErrStopping)
	}
}

// Refuse counts and ends a request that goes no further. After [ErrBusy] it also pauses.
func (s *Session) Refuse(kind metrics.Kind, bytes int, cause error, done func(error)) {
	s.config.Measure(kind).End(cause)
	done(cause)
	if errors.Is(cause, ErrBusy) {
		s.pauseAfterBusy(bytes)
	}
}

// Close says that the client has gone, and waits for its requests: it may have
// closed its connection right after a one-way send.
func (s *Session) Close() {
	if s.hello().Consumes() && s.ctx.Err() == nil {
		s.queue.add(newRequest(core.Goodbye.New(core.Envelope{}, core.None{}), func(error) {}))
	}
	s.Detach()
}

// Detach is [Session.Close] for a client that may go on through another connection.
// It keeps its place in its groups a while.
func (s *Session) Detach() {
	close(s.closed)
	<-s.stopped
}

// Stopped is closed when the session takes no more requests, and has answered all.
func (s *Session) Stopped() <-chan struct{} { return s.stopped }

// finish ends an admitted request.
func (s *Session) finish(r *request, err error) {
	if err != nil && r.mayBeDone {
		err = core.ErrOutcomeUnknown
	}
	r.cost.release()
	r.ticket.End(err)
	r.done(err)
}

func (s *Session) hello() core.Hello {
	s.mu.Lock()
	defer s.mu.Unlock()
	return core.Hello{Address: s.address, NodeID: s.config.NodeID, Locked: s.config.Locked, Claims: s.claims}
}
