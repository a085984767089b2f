package raftnode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/tminusmq/tminus/raftnode/internal/peernet"
)

const (
	// rpcTimeout is how long a call to a peer may go without progress.
	rpcTimeout  = 5 * time.Second
	dialTimeout = time.Second
	redialDelay = 100 * time.Millisecond
)

// Service is something that nodes offer each other on the peer port.
type Service string

// The services that a node's owner provides.
const (
	// ServiceRelay carries clients' requests to the leader, from a node of any Raft group.
	ServiceRelay Service = "relay"
	// ServiceProbe tells any caller who this node is.
	ServiceProbe Service = "probe"
	// ServiceTable gives a node of any group this group's table of topics.
	ServiceTable Service = "table"
)

// The services that this package provides.
const (
	serviceRaft     Service = "raft"
	serviceSnapshot Service = "snapshot" // the files of one, ahead of Raft's call
	serviceRecord   Service = "record"   // a copy of one
	serviceSound    Service = "sound"    // whether the node knows of a damaged file
	serviceRefill   Service = "refill"   // open to a caller that has lost its ids
)

func (n *Node) listen() (err error) {
	var names []string
	for _, service := range []Service{ServiceRelay, ServiceProbe, ServiceTable, serviceRaft, serviceSnapshot, serviceRecord, serviceSound, serviceRefill} {
		names = append(names, string(service))
	}
	if n.mux, err = peernet.Listen(n.config.Listen, n.config.TLS, n.admit, names...); err != nil {
		return fmt.Errorf("listen for peers: %w", err)
	}
	return nil
}

// Listener returns the connections that peers make to a service.
func (n *Node) Listener(service Service) net.Listener { return n.mux.Listener(string(service)) }

// Dial connects to a peer's service. It fails unless the node that answers has the peer's
// id. That may be empty for [ServiceProbe] and [ServiceTable], and a probe makes do with
// whichever node has the peer's name. Except for those and [ServiceRelay], the node must
// also be in this node's Raft group.
func (n *Node) Dial(ctx context.Context, service Service, peer Member) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	addresses := n.config.Locate(peer.ID)
	if len(addresses) == 0 {
		addresses = []string{peer.Address}
	}
	attempts := make([]peernet.Attempt, len(addresses))
	for i, address := range addresses {
		greeting := peernet.Greeting{Service: string(service), NodeID: peer.ID, ClusterID: n.ClusterID()}
		if service == ServiceProbe && i == len(addresses)-1 {
			greeting.NodeID = ""
		}
		attempts[i] = func(ctx context.Context) (net.Conn, error) { return peernet.Dial(ctx, address, n.config.TLS, greeting) }
	}
	conn, err := peernet.DialFirst(ctx, attempts...)
	if mismatch, ok := errors.AsType[peernet.VersionError](err); ok {
		n.incompatiblePeer.raise(fmt.Errorf("the node at %s is refused: %w", addresses[len(addresses)-1], mismatch))
	}
	return conn, err
}

// admit keeps a node from answering for another. Raft's calls do not name their
// target, and an empty node grants any vote: a wiped node that took calls meant
// for its predecessor could elect a leader that lacks acknowledged messages.
func (n *Node) admit(g peernet.Greeting) error {
	s := Service(g.Service)
	forAnyGroup := s == ServiceProbe || s == ServiceTable
	if s == serviceRefill || forAnyGroup && g.NodeID == "" {
		return nil
	}
	if g.NodeID != n.ID() {
		return fmt.Errorf("this is node %s, not %.20s", n.ID(), g.NodeID)
	}
	if forAnyGroup || s == ServiceRelay {
		return nil
	}
	if n.ClusterID() == "" && s == serviceRaft {
		if err := n.dir.log.JoinCluster(g.ClusterID); err != nil {
			return err
		}
	}
	if g.ClusterID == "" || g.ClusterID != n.ClusterID() {
		return fmt.Errorf("this node is in cluster %q, not %.20q", n.ClusterID(), g.ClusterID)
	}
	return nil
}
