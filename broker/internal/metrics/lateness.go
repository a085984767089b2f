package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tminusmq/tminus/fsm/command"
)

// timers is the level under which the state reports free due times.
const timers = 0

func levelLabel(level int) string {
	if level == timers {
		return "timer"
	}
	return strconv.Itoa(level)
}

// lateness is a histogram for each level that is in use.
type lateness struct {
	seconds *prometheus.HistogramVec
	byLevel [command.MaxLevels + 1]prometheus.Observer // saves the lookup; only Apply uses it

	// The agreed time as it was last read, and when that was. Only Apply uses them.
	agreed time.Time
	readAt time.Duration
}

// clockInterval is how long a reading of the agreed time is used. Each takes a system
// call, which would be a sixth of the cost of a release.
const clockInterval = time.Millisecond

func (l *lateness) now(read func() time.Time) time.Time {
	age := time.Since(epoch) - l.readAt
	if age > clockInterval || l.agreed.IsZero() {
		l.agreed, l.readAt, age = read(), l.readAt+age, 0
	}
	return l.agreed.Add(age)
}

func (m *Meter) registerLateness() {
	m.lateness.seconds = m.factory().NewHistogramVec(prometheus.HistogramOpts{
		Name:    "tminus_delay_lateness_seconds",
		Help:    "How long after its due time this node, as leader, released a delayed message.",
		Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60, 600},
	}, []string{"level"})
	m.lateness.expose(timers)
}

// expose makes a level's series start from zero. Prometheus would not see the
// increase that made them appear.
func (l *lateness) expose(level int) prometheus.Observer {
	return l.seconds.WithLabelValues(levelLabel(level))
}

// released is called by Apply.
func (m *Meter) released(level int, due time.Time) {
	if m.leader.Load() == nil {
		return
	}
	late := max(m.lateness.now(m.node.Now).Sub(due), 0)
	histogram := &m.lateness.byLevel[level]
	if *histogram == nil {
		*histogram = m.lateness.expose(level)
	}
	(*histogram).Observe(late.Seconds())
	m.activity.released(late)
}
