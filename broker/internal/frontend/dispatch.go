package frontend

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tminusmq/tminus/broker/internal/leader"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// relinkInterval is how often a session without a leader looks for one, and
	// for requests that have waited too long.
	relinkInterval = 20 * time.Millisecond

	// fullLeaderInterval is how often it asks a leader that had no room for its relay.
	fullLeaderInterval = 500 * time.Millisecond

	// settleTimeout is how long a leader that is being left has to answer what it
	// was sent. One that hands over in good order answers all of it.
	settleTimeout = 500 * time.Millisecond
)

// link is a session's way to one leader, for one term.
type link interface {
	// send calls done exactly once, perhaps before it returns: with the reply, or
	// with an error as from remoting.Conn.Go.
	send(request *remoting.Frame, done func(*remoting.Frame, error))
	// broken is closed when the link is of no more use.
	broken() <-chan struct{}
	// close ends the link, and soon every request that is still under way.
	close()
}

// dispatch passes requests to one leader after another. It returns when the node
// stops, or when the connection has been read to its end and the queue is empty:
// a client may close right after a one-way send.
func (s *session) dispatch(read <-chan struct{}) {
	for s.awaitWork(read) {
		if l, leaderChanged := s.connect(); l != nil {
			s.use(l, leaderChanged, read)
		}
	}
	for _, r := range s.requestQueue.takeAll() {
		s.finish(r, r.ErrorReply(errStopping))
	}
}

// awaitWork waits until the session needs a leader, and reports whether it does.
// A client in a group always does, to be told of changes and asked about transactions.
func (s *session) awaitWork(read <-chan struct{}) bool {
	for s.ctx.Err() == nil {
		ended := isClosed(read)
		if !s.requestQueue.empty() || !ended && s.hello().Any() {
			return true
		} else if ended {
			return false
		}
		select {
		case <-s.requestQueue.wake:
		case <-read:
		case <-s.ctx.Done():
		}
	}
	return false
}

// connect tries once to reach the leader, and meanwhile gives up on requests
// that have waited too long. After a failure it pauses, and returns nil.
func (s *session) connect() (l link, leaderChanged <-chan struct{}) {
	member, known, leaderChanged := s.cluster.Leader()
	if local := s.leader.Load(); local != nil && !isClosed(local.Done()) {
		s.leaderFull = false
		return newLocalLink(local, s.hello(), s.conn), nil
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	type result struct {
		link link
		err  error
	}
	dialled := make(chan result, 1)
	if known && member.ID != s.cluster.Replica().ID() {
		go func() {
			l, err := s.dialRelay(ctx, member)
			dialled <- result{l, err}
		}()
	} else {
		dialled <- result{err: errNoLeader}
	}

	ticker := time.NewTicker(relinkInterval)
	defer ticker.Stop()
	for changed := leaderChanged; ; {
		select {
		case r := <-dialled:
			s.leaderFull = errors.Is(r.err, errLeaderFull)
			if r.err == nil {
				return r.link, leaderChanged
			}
			s.pauseAfterFailure(leaderChanged)
			s.expire()
			return nil, nil
		case <-ticker.C:
			s.expire()
		case <-changed:
			cancel()
			changed = nil
		}
	}
}

func (s *session) pauseAfterFailure(leaderChanged <-chan struct{}) {
	if !s.leaderFull {
		time.Sleep(relinkInterval)
		return
	}
	select {
	case <-time.After(fullLeaderInterval):
	case <-leaderChanged:
	case <-s.ctx.Done():
	}
}

func (s *session) expire() {
	for _, r := range s.requestQueue.takeExpired(time.Now()) {
		switch {
		case s.leaderFull: // this may last, so not even a pull is told "nothing new"
			s.finish(r, r.ErrorReply(errLeaderFull))
		case r.kind == leader.Pull:
			s.finish(r, r.nothingNew())
		default:
			s.finish(r, r.ErrorReply(errNoLeader))
		}
	}
}

// use sends requests over a link while it lasts, and returns once each has been
// answered or is back in the queue. Only then may the next leader be sent any.
func (s *session) use(l link, leaderChanged, read <-chan struct{}) {
	var pulls, others sync.WaitGroup
	refused, refuse := context.WithCancel(s.ctx)
	defer refuse()

	s.expire()
	for going := true; going; {
		ended := isClosed(read)
		for _, r := range s.requestQueue.takeAll() {
			underWay := &others
			if r.kind == leader.Pull {
				underWay = &pulls
			}
			underWay.Add(1)
			l.send(r.Frame, func(reply *remoting.Frame, err error) {
				defer underWay.Done()
				if again := s.settle(r, reply, err); again {
					refuse() // before the request is back in the queue, or it would be sent again
					s.requestQueue.put(r)
				}
			})
		}
		select {
		case <-s.requestQueue.wake:
			going = refused.Err() == nil
		case <-read:
			going = !ended
		case <-leaderChanged:
			going = false
		case <-l.broken():
			going = false
		case <-refused.Done():
			going = false
		}
	}

	timeout := settleTimeout
	if isClosed(read) {
		timeout = defaultLeaderWait // nobody is kept waiting, and one-way sends may be among them
	}
	giveUp := time.AfterFunc(timeout, l.close)
	others.Wait()
	if giveUp.Stop() {
		l.close()
	}
	pulls.Wait()
}

// settle ends a request that was sent to a leader, or says to send it again.
func (s *session) settle(r *request, reply *remoting.Frame, err error) (again bool) {
	switch {
	case err == nil && reply.Code == leader.ReplyNotLeader:
		return true
	case r.kind == leader.Pull && s.ctx.Err() != nil && (err != nil || reply.Code != transport.ReplySuccess):
		// After "nothing new" the client would pull again at once, and wait 30 s
		// for a reply from a connection that is about to close.
		reply = r.ErrorReply(errStopping)
	case err == nil:
	case errors.Is(err, transport.ErrNotSent) && !errors.Is(err, transport.ErrClosed):
		reply = r.ErrorReply(err)
	case errors.Is(err, transport.ErrNotSent), r.kind == leader.Repeatable:
		return true
	case r.kind == leader.Pull:
		reply = r.nothingNew()
	default:
		reply = r.ErrorReply(leader.ErrOutcomeUnknown)
	}
	s.finish(r, reply)
	return false
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// localLink reaches the leader when that is this node.
type localLink struct {
	client *leader.Client
	ended  <-chan struct{}
}

func newLocalLink(l *leader.Leader, hello leader.Hello, notifier leader.Notifier) link {
	return localLink{l.Attach(hello, notifier), l.Done()}
}

func (l localLink) send(request *remoting.Frame, done func(*remoting.Frame, error)) {
	l.client.Handle(request, func(reply *remoting.Frame) { done(reply, nil) })
}

func (l localLink) broken() <-chan struct{} { return l.ended }
func (l localLink) close()                  { l.client.Detach() }
