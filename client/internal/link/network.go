// Package link gets a request to a broker that can answer it, and says
// truthfully what became of it.
//
// A [Network] holds what is known of the cluster: the routes of topics and, for
// each broker name, the node to use. A [Session] is a set of connections that
// carries requests to those nodes, one attempt at a time. [outcome.Retry] repeats
// attempts, and sums them up as done, [outcome.ErrRefused] or [outcome.ErrUnknown].
//
// Routes alone cannot steer a failover: a node that is cut off names itself as
// the master, and a paused one names nobody. So when a node fails or a reply
// is overdue, the Network asks all of the replicas for their status at once,
// and moves to the one that says it leads.
package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// controlTimeout is how long a node has to answer about routes or status.
	controlTimeout = 3 * time.Second
	// hedgeDelay is how long a silent node keeps us from relying on another.
	hedgeDelay = 150 * time.Millisecond
)

// Network is a client's view of a cluster. It is safe for concurrent use.
type Network struct {
	seeds []string
	ctx   context.Context // ends at Close, and with it all background work
	stop  context.CancelFunc

	// control carries the requests for routes and status. They have their
	// own connections so that they never queue behind a large message.
	control  *pool
	fetching singleflight.Group // by topic

	mu         sync.Mutex // guards the fields below; taken before a broker's
	routes     map[string]*Route
	brokers    map[string]*broker
	lastServer string // the name server that answered last
}

// NewNetwork returns the view from some name servers. It connects when needed.
func NewNetwork(seeds []string, dialer remoting.Dialer) *Network {
	n := &Network{seeds: slices.Clone(seeds), routes: map[string]*Route{}, brokers: map[string]*broker{}}
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.control = newPool(n.ctx, dialer, Events{})
	return n
}

// Close ends every connection, those of sessions included.
func (n *Network) Close() { n.stop() }

// broker returns what is known of a broker name, which may be nothing yet.
func (n *Network) broker(name string) *broker {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.brokers[name] == nil {
		n.brokers[name] = &broker{network: n, name: name}
	}
	return n.brokers[name]
}

// nameServers lists whom to ask for a route, best first. Every tminus node is
// a name server, so one seed is enough to outlive that seed. Leaders come
// first because a follower may not have heard of a new topic yet.
func (n *Network) nameServers() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	var leaders, members []string
	for _, b := range n.brokers {
		leader, all := b.nameServers()
		leaders, members = append(leaders, leader), append(members, all...)
	}
	return distinct(leaders, []string{n.lastServer}, n.seeds, members)
}

// ask makes one request of one node, and returns its reply whatever the code.
func (n *Network) ask(address string, request *remoting.Frame) (*remoting.Frame, error) {
	return n.control.call(n.ctx, address, request, controlTimeout)
}

// askNameServer returns the first answer from a name server. It moves to the
// next one as soon as one fails or is slow, and goes on listening to them all.
func (n *Network) askNameServer(ctx context.Context, request *remoting.Frame) (*remoting.Frame, error) {
	type result struct {
		address string
		reply   *remoting.Frame
		err     error
	}
	servers := n.nameServers()
	results := make(chan result, len(servers))
	var failure error
	for asked, failed := 0, 0; failed < len(servers); {
		if asked < len(servers) {
			go func(address string) {
				reply, err := n.ask(address, request)
				if err == nil && reply.Code != transport.ReplyNoTopic {
					err = reply.Err()
				}
				results <- result{address, reply, err}
			}(servers[asked])
			asked++
		}
		select {
		case r := <-results:
			if r.err == nil {
				n.mu.Lock()
				n.lastServer = r.address
				n.mu.Unlock()
				return r.reply, nil
			}
			failed++
			// A node's own reason says more than a connection that failed.
			if _, replied := errors.AsType[*transport.ReplyError](r.err); replied || failure == nil {
				failure = r.err
			}
		case <-time.After(hedgeDelay):
		case <-ctx.Done():
			return nil, n.unreachable(ctx.Err())
		}
	}
	return nil, n.unreachable(failure)
}

func (n *Network) unreachable(cause error) error {
	if errors.Is(cause, ErrDenied) {
		return cause
	}
	return outcome.Mark(fmt.Errorf("no server of %v could answer; check the addresses and that the cluster runs: %w", n.seeds, cause), outcome.ErrUnavailable)
}

// distinct joins lists of addresses in order, without repeats or blanks.
func distinct(lists ...[]string) []string {
	var all []string
	for _, address := range slices.Concat(lists...) {
		if address != "" && !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return all
}
