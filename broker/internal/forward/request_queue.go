package forward

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// requestQueue holds one session's requests until a leader takes them. A request
// that a leader hands back regains its place, so sends keep their order.
type requestQueue struct {
	wake chan struct{} // signalled after each insertion

	mu           sync.Mutex // guards the fields below
	waiting      []*request
	lastSequence uint64
	closed       bool
}

func newRequestQueue() *requestQueue { return &requestQueue{wake: make(chan struct{}, 1)} }

// add queues a new request, unless the queue is closed.
func (q *requestQueue) add(r *request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.lastSequence++
		r.sequence = q.lastSequence
		q.insert(len(q.waiting), r)
	}
	return !q.closed
}

func (q *requestQueue) putBack(r *request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at, _ := slices.BinarySearchFunc(q.waiting, r, func(a, b *request) int { return cmp.Compare(a.sequence, b.sequence) })
	q.insert(at, r)
}

func (q *requestQueue) insert(at int, r *request) {
	q.waiting = slices.Insert(q.waiting, at, r)
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *requestQueue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) == 0
}

func (q *requestQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}

func (q *requestQueue) takeAll() []*request {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.waiting
	q.waiting = nil
	return taken
}

func (q *requestQueue) takeExpired(now time.Time) (expired []*request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(r *request) bool {
		if now.Before(r.deadline) {
			return false
		}
		expired = append(expired, r)
		return true
	})
	return expired
}
