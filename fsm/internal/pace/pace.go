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

// Work that no write has paid for rests after each step.
const stepBytes = 16 << 10

// account is what writes to the index have paid for one kind of work.
type account struct {
	amplification int // how many bytes may be written without a rest, for each that enters the index
	maxCredit     int // carries the work over the gaps between a load's batches, and runs out soon after its end

	credit int // negative until the threshold is earned
	unpaid int // bytes of the present step
}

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

	mu                   sync.Mutex
	flushes, compactions account
	hurries              int
}

// New returns a pacer that has no credit.
func New() *Pacer {
	return &Pacer{
		sleep: time.Sleep,
		// A flush only has to end before the next memtable is full. All replicas flush at
		// the same entry, so in a hurry it would stall a busy cluster.
		flushes: account{amplification: 1, maxCredit: 256 << 10},
		// This is more than a byte costs on its way down the levels.
		compactions: account{amplification: 32, maxCredit: 8 << 20},
	}
}

// AddCredit notes that so many bytes have entered the index.
func (p *Pacer) AddCredit(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range [...]*account{&p.flushes, &p.compactions} {
		a.credit = int(min(int64(a.credit)+int64(bytes)*int64(a.amplification), int64(a.maxCredit)))
	}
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
func (p *Pacer) spend(a *account, bytes int, g rate) {
	if p.endsStep(a, bytes, g) {
		p.sleep(g.rest)
	}
}

func (p *Pacer) endsStep(a *account, bytes int, g rate) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	paid := min(bytes, max(a.credit, 0))
	a.credit -= paid
	if a.unpaid += bytes - paid; a.unpaid < stepBytes {
		return false
	}
	a.credit, a.unpaid = -g.threshold, 0
	return p.hurries == 0
}
