// Package frontend is what clients connect to, on every node.
//
// It answers routes and status itself, and passes the rest of each connection to
// the leader: directly if that is this node, and otherwise over a relay of its
// own. While there is no leader it holds requests, because stock clients refresh
// their routes only every 30 s, and most of them mishandle an error.
package frontend

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/tminusmq/tminus/broker/internal/access"
	"github.com/tminusmq/tminus/broker/internal/conf"
	"github.com/tminusmq/tminus/broker/internal/leader"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/internal/filelimit"
	"github.com/tminusmq/tminus/raftnode"
)

// Frontend serves one node's clients.
type Frontend struct {
	cluster *cluster.Node
	conf    conf.File
	guard   *access.Guard
	tls     *tls.Config // for clients, or nil
	meter   *metrics.Meter
	logger  *zap.Logger

	leader atomic.Pointer[leader.Leader] // set while this node serves as leader

	clients    *clientSlots
	relays     socketShare
	relayDials *semaphore.Weighted

	pulls, waitingBytes, arrivingBytes *semaphore.Weighted
	anonymousBytes                     *semaphore.Weighted // in place of arrivingBytes, for anonymous connections
	refusals                           *rate.Limiter
}

// New returns a node's frontend. secure is nil unless clients must use TLS.
func New(node *cluster.Node, file conf.File, guard *access.Guard, secure *tls.Config, meter *metrics.Meter, logger *zap.Logger) *Frontend {
	files := filelimit.Current()
	return &Frontend{
		cluster: node, conf: file, guard: guard, tls: secure, meter: meter, logger: logger,
		clients:        newClientSlots(files, logger),
		relays:         newRelayShare(files, logger),
		relayDials:     semaphore.NewWeighted(int64(files.RelayDials)),
		pulls:          semaphore.NewWeighted(maxPulls),
		waitingBytes:   semaphore.NewWeighted(maxWaitingBytes),
		arrivingBytes:  semaphore.NewWeighted(maxArrivingBytes),
		anonymousBytes: semaphore.NewWeighted(maxArrivingBytes / 2),
		refusals:       rate.NewLimiter(refusedBytesPerSecond, sessionWaitingBytes),
	}
}

// Lead answers the whole cluster's requests for as long as a term lasts.
func (f *Frontend) Lead(term *raftnode.Term) {
	if err := f.prepareLock(term); err != nil {
		term.End() // the next leader tries again
		return
	}
	l := leader.New(term, f.cluster, f.conf, f.guard, f.meter, f.logger)
	stopMeasuring := f.meter.Lead(l)
	defer stopMeasuring()
	f.leader.Store(l)
	defer f.leader.Store(nil)
	l.Run()
}

// Serve serves clients and other nodes' relays until ctx ends. It then answers
// the requests that are under way, and closes the connections.
func (f *Frontend) Serve(ctx context.Context, clients net.Listener) {
	var servers sync.WaitGroup
	servers.Go(func() { f.acceptClients(ctx, clients) })
	servers.Go(func() { f.acceptRelays(ctx, f.cluster.Replica().Listener(raftnode.ServiceRelay)) })
	servers.Go(func() { f.runJobs(ctx) })
	servers.Go(func() { f.snapshotUserChanges(ctx) })
	servers.Wait()
}
