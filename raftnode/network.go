package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/raftnode/internal/peernet"
)

const (
	rpcTimeout  = 5 * time.Second
	dialTimeout = time.Second
	redialDelay = 100 * time.Millisecond
)

// Service is something that nodes offer each other on the peer port.
type Service string

// The services that a node's owner provides.
const (
	// ServiceRelay carries a client's requests to the leader.
	ServiceRelay Service = "relay"
	// ServiceProbe tells any caller who this node is.
	ServiceProbe Service = "probe"
	// ServiceTable gives a node of any group this group's table of topics.
	ServiceTable Service = "table"

	serviceRaft Service = "raft"
)

// Listener returns the connections that peers make to a service.
func (n *Node) Listener(service Service) net.Listener { return n.mux.Listener(string(service)) }

// Dial connects to a peer's service. Except for [ServiceProbe] and [ServiceTable],
// it fails unless the node at that address has that id and is in this node's group.
func (n *Node) Dial(ctx context.Context, service Service, peer Member) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	address := cmp.Or(n.config.Locate(peer.ID), peer.Address)
	conn, err := peernet.Dial(ctx, address, n.config.TLS, peernet.Greeting{Service: string(service), NodeID: peer.ID, ClusterID: n.ClusterID()})
	if mismatch, ok := errors.AsType[peernet.VersionError](err); ok {
		n.incompatiblePeer.raise(fmt.Errorf("the node at %s is refused: %w", address, mismatch))
	}
	return conn, err
}

// admit keeps a node from answering for another. Raft's calls do not name their
// target, and an empty node grants any vote: a wiped node that took calls meant
// for its predecessor could elect a leader that lacks acknowledged messages.
func (n *Node) admit(g peernet.Greeting) error {
	if s := Service(g.Service); s == ServiceProbe || s == ServiceTable {
		return nil
	}
	if g.NodeID != n.ID() {
		return fmt.Errorf("this is node %s, not %.20s", n.ID(), g.NodeID)
	}
	if n.ClusterID() == "" && Service(g.Service) == serviceRaft {
		if err := n.dir.log.JoinCluster(g.ClusterID); err != nil {
			return err
		}
	}
	if g.ClusterID == "" || g.ClusterID != n.ClusterID() {
		return fmt.Errorf("this node is in cluster %q, not %.20q", n.ClusterID(), g.ClusterID)
	}
	return nil
}

// streamLayer implements raft.StreamLayer on the peer port.
type streamLayer struct {
	net.Listener
	node *Node
}

func (s streamLayer) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	return s.node.Dial(context.Background(), serviceRaft, parseAddress(address))
}

func (s streamLayer) Addr() net.Addr {
	return raftAddr(Member{ID: s.node.ID(), Address: s.node.config.Advertise}.raftAddress())
}

type raftAddr string

func (raftAddr) Network() string  { return "tcp" }
func (a raftAddr) String() string { return string(a) }

// patientTransport keeps trying a follower that is down. After a failure Raft
// itself backs off for up to ten seconds; in a rolling restart, the node that
// has just come back would be left out just when the majority needs it.
type patientTransport struct {
	*raft.NetworkTransport
	node *Node
}

func (n *Node) newTransport(logger hclog.Logger) raft.Transport {
	return patientTransport{node: n, NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:                  streamLayer{n.Listener(serviceRaft), n},
		MaxPool:                 3,
		Timeout:                 rpcTimeout,
		Logger:                  logger,
		MsgpackUseNewTimeFormat: true,
		// Raft's pipeline can deadlock after a rejected append, and then neither
		// replicates to that follower nor shuts down. Entries are batches anyway.
		MaxRPCsInFlight: 1,
	})}
}

func (t patientTransport) AppendEntries(id raft.ServerID, target raft.ServerAddress,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	// Heartbeats have a short back-off of their own.
	isHeartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0
	for {
		err := t.NetworkTransport.AppendEntries(id, target, request, response)
		if err == nil && len(request.Entries) > 0 {
			return t.node.log.awaitSynced(request.Entries[len(request.Entries)-1].Index)
		}
		if err == nil || isHeartbeat || !t.node.stillReplicates(request.Term, string(id)) {
			return err
		}
		time.Sleep(redialDelay)
	}
}

func (n *Node) stillReplicates(term uint64, peerID string) bool {
	return n.running.Load() && n.raft.State() == raft.Leader && n.raft.CurrentTerm() == term &&
		slices.ContainsFunc(n.Members(), func(m Member) bool { return m.ID == peerID })
}
