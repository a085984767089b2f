package metrics

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tminusmq/tminus/transport"
)

const (
	sampleInterval = time.Second
	keptSamples    = 300
	minuteSamples  = 60
)

// activity is the leader's recent work, which the console shows with no
// Prometheus at hand.
type activity struct {
	accepted, pulled atomic.Int64 // since the node started

	mu      sync.Mutex  // guards the fields below; Apply takes it, so hold it briefly
	current histogram   // of the sample that is being taken
	minute  []histogram // of the last few
	samples []transport.Sample

	delivered                               int64
	acceptedRate, deliveredRate, pulledRate Rate
}

// Accepted counts messages that the leader has stored for producers.
func (m *Meter) Accepted(messages int) { m.activity.accepted.Add(int64(messages)) }

// Pulled counts messages that the leader has handed to consumers.
func (m *Meter) Pulled(messages int) { m.activity.pulled.Add(int64(messages)) }

func (m *Meter) registerActivity() {
	m.factory().NewCounterFunc(prometheus.CounterOpts{
		Name: "tminus_messages_accepted_total", Help: "Messages that this node, as leader, stored for producers.",
	}, func() float64 { return float64(m.activity.accepted.Load()) })
	m.factory().NewCounterFunc(prometheus.CounterOpts{
		Name: "tminus_messages_pulled_total", Help: "Messages that this node, as leader, handed to consumers.",
	}, func() float64 { return float64(m.activity.pulled.Load()) })
}

func (a *activity) released(late time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current.add(late)
	a.delivered++
}

// restart forgets an earlier term, which would leave a gap that looks like none.
func (a *activity) restart(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current, a.minute, a.samples = histogram{}, nil, nil
	a.sampleCounts(now)
}

// sampleCounts keeps two samples of each count.
func (a *activity) sampleCounts(now time.Time) {
	a.acceptedRate = a.acceptedRate.With(now, a.accepted.Load(), 0)
	a.deliveredRate = a.deliveredRate.With(now, a.delivered, 0)
	a.pulledRate = a.pulledRate.With(now, a.pulled.Load(), 0)
}

func (m *Meter) keepSampling(ctx context.Context) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.activity.sample(time.Now(), m.node.Now())
		case <-ctx.Done():
			return
		}
	}
}

// sample ends a sample at now, which the cluster's clock calls stamp.
func (a *activity) sample(now, stamp time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sampleCounts(now)
	a.samples = appendLatest(a.samples, keptSamples, transport.Sample{
		At:        stamp.Truncate(time.Millisecond),
		Accepted:  rounded(a.acceptedRate.PerSecond(sampleInterval)),
		Delivered: rounded(a.deliveredRate.PerSecond(sampleInterval)),
		Pulled:    rounded(a.pulledRate.PerSecond(sampleInterval)),
		Lateness:  a.current.summary(),
	})
	a.minute, a.current = appendLatest(a.minute, minuteSamples, a.current), histogram{}
}

func appendLatest[T any](list []T, limit int, latest T) []T {
	return append(slices.Delete(list, 0, max(0, len(list)+1-limit)), latest)
}

func (a *activity) report() transport.Activity {
	a.mu.Lock()
	defer a.mu.Unlock()
	var minute histogram
	for i := range a.minute {
		minute.merge(&a.minute[i])
	}
	return transport.Activity{Samples: append([]transport.Sample{}, a.samples...), LastMinute: minute.summary()}
}

// Activity returns this node's recent work as leader.
func (m *Meter) Activity() transport.Activity {
	report := m.activity.report()
	report.NodeID = m.node.Replica().ID()
	return report
}
