package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tminusmq/tminus/transport"
)

// Kind sorts requests into a few classes, which bounds the label.
type Kind int

// The kinds of request.
const (
	Other Kind = iota
	Send
	Pull
	Transaction
	Query
	kinds
)

var kindNames = [kinds]string{"other", "send", "pull", "transaction", "query"}

// failure says whose problem a failed request is.
type failure int

const (
	refused     failure = iota // the request was at fault
	unavailable                // the cluster was, and nothing was done
	unknown                    // the leader was lost on the way
	failures
)

var failureNames = [failures]string{"refused", "unavailable", "unknown"}

func failureOf(err error) (f failure, failed bool) {
	switch transport.CodeOf(err) {
	case transport.ReplySuccess, transport.ReplyNotFound: // "there is none" is an answer
		return 0, false
	case transport.ReplyBusy, transport.ReplyUnavailable:
		return unavailable, true
	case transport.ReplyOutcomeUnknown:
		return unknown, true
	default:
		return refused, true
	}
}

// The resolution of a wait, and how many such ticks it may last. Requests time
// out long before the 82 s that this makes; a longer wait would wrap around.
const (
	tick     = 10 * time.Millisecond
	maxTicks = 1 << 13
)

// epoch is what waits are measured from, by the monotonic clock.
var epoch = time.Now()

// queue is the requests of one kind that are under way.
type queue struct {
	seconds  prometheus.Observer
	failures [failures]prometheus.Counter

	// begun counts them by the tick in which each began. That finds the oldest
	// with no list of requests, and so with no lock.
	begun [maxTicks]atomic.Int32
}

func (q *queue) slot(at time.Duration) *atomic.Int32 { return &q.begun[at/tick%maxTicks] }

func (q *queue) begin(now time.Duration) Ticket {
	q.slot(now).Add(1)
	return Ticket{q, now}
}

func (q *queue) mark(now time.Duration) (waiting int, oldest time.Duration) {
	// The ticks just ahead of now hold what began during this scan, not what is oldest.
	const margin = time.Second
	for age := time.Duration(0); age <= min(now, maxTicks*tick-margin); age += tick {
		if n := q.slot(now - age).Load(); n > 0 {
			waiting, oldest = waiting+int(n), max(age-tick, 0)
		}
	}
	return waiting, oldest
}

// Ticket is one request's place in a queue. The zero value measures nothing.
type Ticket struct {
	queue *queue
	begun time.Duration
}

// Begin notes that a client's request has reached this node. The caller must
// call [Ticket.End] once. A pull is held on purpose, so it is left to [Meter.BeginRead].
func (m *Meter) Begin(k Kind) Ticket {
	if k == Pull {
		return Ticket{}
	}
	return m.queues[k].begin(time.Since(epoch))
}

// BeginRead notes that a pull wants to read. The caller must call
// [Ticket.Done] once.
func (m *Meter) BeginRead() Ticket { return m.queues[Pull].begin(time.Since(epoch)) }

// End is [Ticket.Done] for a request that may have failed.
func (t Ticket) End(err error) {
	if f, failed := failureOf(err); failed && t.queue != nil {
		t.queue.failures[f].Inc()
	}
	t.Done()
}

// Done takes the request out of its queue, and records how long it took.
func (t Ticket) Done() {
	if t.queue != nil {
		t.queue.slot(t.begun).Add(-1)
		t.queue.seconds.Observe((time.Since(epoch) - t.begun).Seconds())
	}
}

// WaterMark says how much of one kind of request is waiting on this node.
type WaterMark struct {
	Kind    string // send, pull, transaction or query
	Waiting int
	Oldest  time.Duration // rounded down, by less than 20 ms
}

// WaterMarks returns the marks of sends, pulls, transactions and queries.
func (m *Meter) WaterMarks() (marks []WaterMark) {
	for k := Send; k < kinds; k++ {
		waiting, oldest := m.queues[k].mark(time.Since(epoch))
		marks = append(marks, WaterMark{kindNames[k], waiting, oldest})
	}
	return marks
}

func (m *Meter) registerRequests() {
	seconds := m.factory().NewHistogramVec(prometheus.HistogramOpts{
		Name:    "tminus_request_duration_seconds",
		Help:    "Time from a request's arrival at this node to its reply. For a pull, the time of one read on the leader.",
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10},
	}, []string{"kind"})
	failed := m.factory().NewCounterVec(prometheus.CounterOpts{
		Name: "tminus_request_failures_total",
		Help: "Requests that this node answered with an error.",
	}, []string{"kind", "reason"})
	for k := range kinds {
		q := &m.queues[k]
		q.seconds = seconds.WithLabelValues(kindNames[k])
		for f := range failures {
			if k != Pull {
				q.failures[f] = failed.WithLabelValues(kindNames[k], failureNames[f])
			}
		}
	}
}
