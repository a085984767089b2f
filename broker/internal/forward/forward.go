// Package forward takes clients' requests, on any node, to the leader of a Raft group.
//
// It admits them within the node's limits, fairly, and keeps each session's in order. While
// there is no leader it holds them, because stock clients refresh their routes only
// every 30 s, and most of them mishandle an error. When a leader is lost it repeats
// those that are safe to repeat. It knows nothing of what a request means.
package forward

import (
	"context"
	"net"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Config describes a [Forwarder].
type Config struct {
	Core   Core
	NodeID string
	// Locked says that this node lets no stranger in, whatever the leader would do.
	Locked bool

	// Leader returns the leader of a broker name, if one is known, and a channel that
	// is closed when that changes.
	Leader func(broker string) (leader raftnode.Member, known bool, changed <-chan struct{})
	// Dial connects to a node that runs [Forwarder.Serve].
	Dial func(context.Context, raftnode.Member) (net.Conn, error)

	Measure func(metrics.Kind) metrics.Ticket
	Logger  *zap.Logger
}

// Core is this node's [core.Node].
type Core interface {
	Open(core.Hello, core.Notifier) (core.Link, error)
	ClaimsAfter(core.Claims, core.Request) core.Claims
}

// Forwarder is one node's end of forwarding, in both directions.
type Forwarder struct {
	config Config
	relays *relayPool

	rooms      [len(sizeClasses)]*room
	polls      *budget
	firstSends *semaphore.Weighted
	refusals   *rate.Limiter
}

// New returns a node's forwarder. The caller must run [Forwarder.Serve].
func New(config Config) *Forwarder {
	return &Forwarder{
		config:     config,
		relays:     newRelayPool(config.Dial),
		polls:      newBudget(maxPolls),
		rooms:      newRooms(),
		firstSends: semaphore.NewWeighted(firstSendBytes),
		refusals:   rate.NewLimiter(refusedBytesPerSecond, remoting.MaxFrameBytes),
	}
}

// Serve serves other nodes' relays until ctx ends, and then closes this node's own.
func (f *Forwarder) Serve(ctx context.Context, listener net.Listener) {
	defer f.relays.close()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	share := newRelayShare(f.config.Logger)
	var relays sync.WaitGroup
	defer relays.Wait()
	for {
		socket, err := listener.Accept()
		if err != nil {
			return // the peer port hands over only connections that work, so it has closed
		}
		if !share.admit(socket) {
			continue
		}
		relays.Go(func() {
			defer share.Release(1)
			f.serveRelay(ctx, socket)
		})
	}
}
