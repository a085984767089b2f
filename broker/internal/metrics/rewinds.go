package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// maxRewoundSeries bounds the series of rewinds. Those beyond it have empty labels.
const maxRewoundSeries = 500

type rewinder struct{ group, topic, host string }

// rewinds counts the commits that took a group back.
type rewinds struct {
	messages *prometheus.CounterVec

	mu   sync.Mutex
	seen map[rewinder]bool
}

func (m *Meter) registerRewinds() {
	m.rewinds.seen = make(map[rewinder]bool)
	m.rewinds.messages = m.factory().NewCounterVec(prometheus.CounterOpts{
		Name: "tminus_group_rewound_messages_total", Help: "How far commits from a host have taken the group back in a topic.",
	}, []string{"group", "topic", "host"})
	m.rewinds.messages.WithLabelValues("", "", "") // so that the metric is served before the first rewind
}

// Rewound counts a commit, from a client's host, that took a group back by so many messages.
func (m *Meter) Rewound(group, topic, host string, messages int64) {
	r, by := &m.rewinds, rewinder{group, topic, host}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.seen[by] && len(r.seen) >= maxRewoundSeries {
		by = rewinder{}
	}
	r.seen[by] = true
	r.messages.WithLabelValues(by.group, by.topic, by.host).Add(float64(messages))
}
