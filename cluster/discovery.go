package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tminusmq/tminus/cluster/internal/gossip"
	"github.com/tminusmq/tminus/internal/ctxtime"
)

// memberlist forgets the dead and never calls them again, so a node rejoins:
// often while it misses someone, and seldom otherwise.
const (
	rejoinInterval        = 500 * time.Millisecond
	settledRejoinInterval = 15 * time.Second
)

func (n *Node) meta() gossip.NodeMeta {
	meta := gossip.NodeMeta{
		NodeID:        n.raft.ID(),
		BrokerName:    n.config.BrokerName,
		ClusterID:     n.raft.ClusterID(),
		PeerAddress:   n.config.AdvertisePeer.At(PortPeer),
		ClientAddress: n.config.Advertise.At(PortClient),
		Draining:      n.gossipDraining.Load(),
	}
	if n.serving.Load() {
		meta.Term, meta.Table = n.term.Load(), n.table.Load().Version()
	}
	return meta
}

func (n *Node) gossipLoop(ctx context.Context) {
	var joined time.Time
	for {
		if time.Since(joined) > settledRejoinInterval {
			n.pool.Join(ctx, n.gossipAddresses(nil))
			joined = time.Now()
		} else {
			n.pool.Join(ctx, n.gossipAddresses(n.directory.Nodes()))
		}
		if !ctxtime.Sleep(ctx, rejoinInterval) {
			return
		}
	}
}

// gossipAddresses returns whom to call, if the nodes that have metadata are in touch.
// With none, that is this group and all that --join lists.
func (n *Node) gossipAddresses(metas []gossip.NodeMeta) []string {
	alive := map[string]int{}
	for _, meta := range metas {
		alive[meta.BrokerName]++
	}
	var addresses, peers []string
	members := n.raft.Members()
	if len(metas) < len(n.config.Join) || alive[n.config.BrokerName] < len(members) {
		for _, listed := range n.config.Join {
			addresses = append(addresses, listed.At(PortGossip))
		}
		for _, m := range members {
			peers = append(peers, m.Address)
		}
	}
	for _, neighbour := range n.raft.State().View().BrokerState().Neighbours {
		if metas != nil && !neighbour.Removed && alive[neighbour.Name] == 0 && len(neighbour.Peers) > 0 {
			peers = append(peers, neighbour.Peers[rand.IntN(len(neighbour.Peers))]) // one that answers brings the rest
		}
	}
	addresses = append(addresses, portsOf(peers, PortGossip)...)
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (n *Node) noteForeignNode(meta gossip.NodeMeta) {
	n.warnings.raiseFor(2*settledRejoinInterval, warnForeignNode, fmt.Sprintf(
		"node %s at %s is refused, because it belongs to another cluster (%s, not %s); "+
			"correct --join, or empty the data directory of whichever node is in the wrong cluster",
		meta.NodeID, meta.PeerAddress, meta.ClusterID, n.raft.ClusterID()))
}
