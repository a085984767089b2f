// Package pace spreads the index's flushes and compactions over time.
//
// Left alone, each takes a whole core until it is done, and the timers that
// fall due meanwhile wait for their turn. A large index has much of this work,
// and little of it is urgent. So it goes in short steps with rests between,
// unless the index is being written fast enough to need more.
package pace

import (
	"sync"
	"time"
)

const (
	// Work that no write has paid for rests after each step.
	stepBytes = 16 << 10

	// A byte that enters the index pays for so many to be rewritten without a rest,
	// which is more than it costs on its way down the levels.
	amplification = 32

	// maxCredit carries the work over the gaps between a load's batches, and runs
	// out soon after the load's end.
	maxCredit = 8 << 20
)

// rate limits work by the rests between its steps.
type rate struct {
	rest      time.Duration
	threshold int // the credit that writes must earn in a rest before they pay for any work
}

var (
	// fastRate is 4 MiB a second, and whatever writes pay for.
	fastRate = rate{rest: 4 * time.Millisecond}

	// slowRate is 512 KiB a second. Writes of less than 256 KiB a second do not speed it up.
	slowRate = rate{rest: 32 * time.Millisecond, threshold: 256 << 10}
)

// Pacer decides when background work rests. It is safe for concurrent use.
type Pacer struct {
	sleep func(time.Duration)

	mu      sync.Mutex
	credit  int // bytes that may be written without a rest; negative until the threshold is earned
	unpaid  int // bytes of the present step
	hurries int
}

// New returns a pacer that has no credit.
func New() *Pacer { return &Pacer{sleep: time.Sleep} }

// AddCredit notes that so many bytes have entered the index.
func (p *Pacer) AddCredit(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.credit = int(min(int64(p.credit)+int64(bytes)*amplification, maxCredit))
}

// Suspend stops the rests, because someone waits for the work. They resume
// once each call has had its [Pacer.Resume].
func (p *Pacer) Suspend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hurries++
}

// Resume ends one [Pacer.Suspend].
func (p *Pacer) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hurries--
}

// spend notes that background work has written so many bytes, and rests if
// that ends a step.
func (p *Pacer) spend(bytes int, g rate) {
	if p.endsStep(bytes, g) {
		p.sleep(g.rest)
	}
}

func (p *Pacer) endsStep(bytes int, g rate) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	paid := min(bytes, max(p.credit, 0))
	p.credit -= paid
	if p.unpaid += bytes - paid; p.unpaid < stepBytes {
		return false
	}
	p.credit, p.unpaid = -g.threshold, 0
	return p.hurries == 0
}
