// Package metrics measures one node, for Prometheus, the console and the log.
//
// Events are counted as they happen, by a [Meter]. That is on the path of every
// request, so it takes a few atomic additions: no allocation, no label lookup
// and no shared lock. Everything else is read from the state when it is asked
// for, and so is as right after a restart or a failover as before.
package metrics

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/transport"
)

// maxScrapes bounds the work that scrapes can cause at once.
const maxScrapes = 4

// Leader is what only a serving leader can tell.
type Leader interface {
	GroupReports() ([]transport.GroupReport, error)
}

// Meter measures one node. It is safe for concurrent use.
type Meter struct {
	node     *cluster.Node
	dataDir  string
	registry *prometheus.Registry

	leader   atomic.Pointer[Leader] // set while this node serves as leader
	queues   [kinds]queue
	lateness lateness
	activity activity
	rewinds  rewinds
}

// New returns the meter of a node.
func New(node *cluster.Node, dataDir string) *Meter {
	m := &Meter{node: node, dataDir: dataDir, registry: prometheus.NewRegistry()}
	m.registerRequests()
	m.registerActivity()
	m.registerLateness()
	m.registerRewinds()
	m.registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		reader(m.readQueues), reader(m.readReplica), reader(m.readDisk), reader(m.readCluster), reader(m.readGroups),
	)
	node.Replica().State().ObserveReleases(m.released)
	return m
}

func (m *Meter) factory() promauto.Factory { return promauto.With(m.registry) }

// Lead measures the cluster's work too, until stop is called. Only a leader
// does, since every replica releases every message, and again when it replays.
func (m *Meter) Lead(l Leader) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	m.activity.restart(time.Now())
	m.leader.Store(&l)
	var sampler sync.WaitGroup
	sampler.Go(func() { m.keepSampling(ctx) })
	return func() {
		m.leader.Store(nil)
		cancel()
		sampler.Wait()
	}
}

// Handler serves the metrics to Prometheus. It asks no other node, so it
// answers without a quorum. What cannot be read is logged and left out.
func (m *Meter) Handler(logger *zap.Logger) http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		ErrorLog: zap.NewStdLog(logger), ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
	})
}
