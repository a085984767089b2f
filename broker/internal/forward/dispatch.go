package forward

import (
	"context"
	"sync"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
)

const (
	// reconnectInterval is how often a session without a leader looks for one, and
	// for requests that have waited too long.
	reconnectInterval = 20 * time.Millisecond

	// settleTimeout is how long a leader that is being left has to answer what it
	// was sent. One that hands over in good order answers all of it.
	settleTimeout = 500 * time.Millisecond
)

// dispatch passes requests to one leader after another. It returns when the node
// stops, or when the session is closed and its queue is empty.
func (s *Session) dispatch() {
	defer close(s.stopped)
	for s.awaitWork() {
		if link, leaderChanged := s.connect(); link != nil {
			s.use(link, leaderChanged)
		}
	}
	s.queue.close()
	for _, r := range s.queue.takeAll() {
		s.finish(r, ErrStopping)
	}
}

// awaitWork waits until the session needs a leader, and reports whether it does.
// A client in a group always does, to be told of changes and asked about transactions.
func (s *Session) awaitWork() bool {
	for s.ctx.Err() == nil {
		closed := isClosed(s.closed)
		if !s.queue.empty() || !closed && s.hello().Any() {
			return true
		} else if closed {
			return false
		}
		select {
		case <-s.queue.wake:
		case <-s.closed:
		case <-s.ctx.Done():
		}
	}
	return false
}

// connect tries once to reach the leader, and meanwhile gives up on requests
// that have waited too long. After a failure it pauses, and returns nil.
func (s *Session) connect() (_ core.Link, leaderChanged <-chan struct{}) {
	leader, known, leaderChanged := s.config.Leader(s.broker)
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	connected := make(chan core.Link, 1)
	go func() {
		var link core.Link
		switch {
		case !known:
		case leader.ID == s.config.NodeID:
			link, _ = s.openHere(s.hello(), s.notifier) // it may not serve yet
		default:
			link, _ = s.relays.open(ctx, destination{leader, leaderChanged}, s.hello(), s.notifier) // nor may that one
		}
		if link == nil {
			time.Sleep(reconnectInterval)
		}
		connected <- link
	}()

	ticker := time.NewTicker(reconnectInterval)
	defer ticker.Stop()
	for changed := leaderChanged; ; {
		select {
		case link := <-connected:
			s.expire()
			return link, leaderChanged
		case <-ticker.C:
			s.expire()
		case <-changed:
			cancel()
			changed = nil
		}
	}
}

func (s *Session) expire() {
	for _, r := range s.queue.takeExpired(time.Now()) {
		s.giveUp(r, ErrNoLeader)
	}
}

// giveUp ends a request that no leader will answer.
func (s *Session) giveUp(r *request, cause error) {
	if r.class == core.Poll {
		r.call.SetEmptyReply()
		cause = nil
	}
	s.finish(r, cause)
}

// use sends requests over a link while it lasts, and returns once each has been
// answered or is back in the queue. Only then may the next leader be sent any.
func (s *Session) use(link core.Link, leaderChanged <-chan struct{}) {
	var polls, others sync.WaitGroup
	refused, refuse := context.WithCancel(s.ctx)
	defer refuse()

	for going := true; going; {
		closed := isClosed(s.closed)
		for _, r := range s.queue.takeAll() {
			underWay := &others
			if r.class == core.Poll {
				underWay = &polls
			}
			underWay.Add(1)
			link.Handle(r.call, func(err error) {
				defer underWay.Done()
				if again := s.settle(r, err); again {
					refuse() // before the request is back in the queue, or it would be sent again
					s.queue.putBack(r)
				}
			})
		}
		select {
		case <-s.queue.wake:
			going = refused.Err() == nil
		case <-s.closed:
			going = !closed
		case <-leaderChanged:
			going = false
		case <-link.Done():
			going = false
		case <-refused.Done():
			going = false
		}
	}

	timeout := settleTimeout
	if isClosed(s.closed) {
		timeout = defaultLeaderWait // nobody is kept waiting, and one-way sends may be among them
	}
	closing := time.AfterFunc(timeout, link.Close)
	others.Wait()
	if closing.Stop() {
		link.Close()
	}
	polls.Wait()
}

// settle ends a request that was sent to a leader, or says to send it again.
func (s *Session) settle(r *request, err error) (again bool) {
	switch code := transport.CodeOf(err); {
	case code == core.ReplyNotLeader, code == transport.ReplyOutcomeUnknown && r.class == core.Repeatable:
		return true
	case code == transport.ReplyOutcomeUnknown && r.class == core.Idempotent:
		r.mayBeDone = true
		return true
	case code == transport.ReplyOutcomeUnknown && !isClosed(s.closed) && r.call.Resume():
		r.startWait() // it may have been held for longer than it waits for a leader
		return true
	case code == transport.ReplyOutcomeUnknown:
		s.giveUp(r, err)
	default:
		s.finish(r, err)
	}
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
