// Package produce sends messages so that each is stored once, and those that
// share an order key are stored in order.
//
// Once: every attempt at a [Request] carries the same idempotency key, and after
// an ambiguous attempt it stays with the broker that may have seen that key.
//
// In order: a request waits until the one before it with the same order key is
// acknowledged. Pipelining them would be faster, but a broker may refuse one
// and accept the next, and then no retry could restore the order.
package produce

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/outcome"
)

const (
	// maxPendingBytes bounds the requests that wait for an acknowledgement.
	maxPendingBytes = 32 << 20
	// minRequestBytes is what even a small one counts for, so 4,096 may wait.
	minRequestBytes = 8 << 10
)

// ErrEarlierFailed says that a request was held back to keep its order key in order.
var ErrEarlierFailed = errors.New("an earlier message with the same order key failed")

// Producer sends requests. It is safe for concurrent use.
type Producer struct {
	session    *link.Session
	room       *semaphore.Weighted
	roundRobin atomic.Uint32 // spreads requests over the queues
	timers     sync.Map      // the RocketMQ broker names that are known to have timers

	mu          sync.Mutex               // guards lastInScope; held while calling nothing
	lastInScope map[orderScope]*InFlight // the last of each scope that has any
}

// orderScope is the requests that must keep their order.
type orderScope struct{ topic, orderKey string }

// InFlight is a request on its way.
type InFlight struct {
	// Done is closed once Receipts or Err is set.
	Done     chan struct{}
	Receipts []Receipt
	Err      error

	// left is closed once this and all that were ahead of it in its scope are done.
	left chan struct{}
}

// New returns a producer that sends over session.
func New(session *link.Session) *Producer {
	p := &Producer{session: session, room: semaphore.NewWeighted(maxPendingBytes), lastInScope: map[orderScope]*InFlight{}}
	p.roundRobin.Store(rand.Uint32()) // or every short-lived client would use queue 0
	return p
}

// Failed returns a send that has ended with err.
func Failed(err error) *InFlight {
	s := &InFlight{Done: make(chan struct{}), Err: err}
	close(s.Done)
	return s
}

// Send queues a request behind those of its order key, and sends it in the background. It waits
// while too much is pending. It calls finished once, when all its work is over.
func (p *Producer) Send(ctx context.Context, request *Request, finished func()) *InFlight {
	ctx, cancel := outcome.Limit(ctx)
	weight := int64(max(len(request.Body)+len(request.header.Properties), minRequestBytes))
	if err := p.room.Acquire(ctx, weight); err != nil {
		cancel()
		finished()
		return Failed(outcome.Refuse(err, "it was not sent: %w", err))
	}
	s := &InFlight{Done: make(chan struct{}), left: make(chan struct{})}
	scope := orderScope{request.header.Topic, request.OrderKey}
	ahead := p.join(scope, s)
	go func() {
		defer finished()
		defer cancel()
		s.Err = awaitPrevious(ctx, ahead)
		if s.Err == nil {
			s.Receipts, s.Err = p.send(ctx, request)
		}
		p.room.Release(weight)
		p.leave(scope, s, ahead)
	}()
	return s
}

// join puts s last in its scope, and returns the send ahead of it, if any.
func (p *Producer) join(scope orderScope, s *InFlight) (ahead *InFlight) {
	if scope.orderKey == "" {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	ahead, p.lastInScope[scope] = p.lastInScope[scope], s
	return ahead
}

// leave reports s's outcome and takes it out of its scope.
func (p *Producer) leave(scope orderScope, s, ahead *InFlight) {
	if ahead != nil && !isClosed(ahead.left) {
		// s gave up waiting. Its caller hears so at once, but it keeps its
		// place, or a later request could pass the one that is still under way.
		close(s.Done)
		<-ahead.left
	} else {
		// The scope is cleared first, so that a caller who has seen a failure
		// and sends again waits behind nothing.
		defer close(s.Done)
	}
	p.mu.Lock()
	if p.lastInScope[scope] == s {
		delete(p.lastInScope, scope)
	}
	p.mu.Unlock()
	close(s.left)
}

// awaitPrevious waits for the send ahead, and fails if that did: to go on
// would leave a gap in the order.
func awaitPrevious(ctx context.Context, ahead *InFlight) error {
	if ahead == nil {
		return nil
	}
	select {
	case <-ahead.left:
	case <-ctx.Done():
		return outcome.Refuse(ctx.Err(), "an earlier message with the same order key was still being sent: %w", ctx.Err())
	}
	if ahead.Err != nil {
		return outcome.Refuse(ErrEarlierFailed, "%w; send that one again, then this one", ErrEarlierFailed)
	}
	return nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
