package frontend

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// requestQueue holds one connection's requests until a leader takes them. A request
// that a leader hands back regains its place, so sends keep their order.
type requestQueue struct {
	wake chan struct{} // signalled after each put

	mu      sync.Mutex
	waiting []*request
}

func newRequestQueue() *requestQueue { return &requestQueue{wake: make(chan struct{}, 1)} }

func (l *requestQueue) put(r *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at, _ := slices.BinarySearchFunc(l.waiting, r, func(a, b *request) int { return cmp.Compare(a.sequence, b.sequence) })
	l.waiting = slices.Insert(l.waiting, at, r)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *requestQueue) empty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.waiting) == 0
}

func (l *requestQueue) takeAll() []*request {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := l.waiting
	l.waiting = nil
	return taken
}

func (l *requestQueue) takeExpired(now time.Time) (expired []*request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = slices.DeleteFunc(l.waiting, func(r *request) bool {
		if now.Before(r.deadline) {
			return false
		}
		expired = append(expired, r)
		return true
	})
	return expired
}
