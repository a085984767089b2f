package cluster

import "slices"

// Standby returns the client address of a second node, beside the one that routes name
// first, and whether it is this node's. It is empty if all nodes share one address.
//
// Every node names the same one, so that a producer keeps its connection from one route to the next.
func (n *Node) Standby() (address string, isOwn bool) {
	replicas := n.replicas()
	others := replicas[1:]
	if len(others) == 0 {
		others = n.gossipedBesides(replicas[0])
	}
	if len(others) == 0 {
		return "", false
	}
	address = slices.Min(others)
	return address, address == n.config.Advertise.At(PortClient)
}

// gossipedBesides is for when no other member has answered a probe, as while the group
// forms or this node starts. A client keeps the route that it gets then for 30 s.
func (n *Node) gossipedBesides(first string) (addresses []string) {
	own := n.raft.ClusterID()
	for _, meta := range n.directory.Nodes() {
		inGroup := meta.BrokerName == n.config.BrokerName && (meta.ClusterID == own || meta.ClusterID == "" || own == "")
		if inGroup && !meta.Draining && meta.ClientAddress != first && !n.raft.State().View().Retired(meta.NodeID) {
			addresses = append(addresses, meta.ClientAddress)
		}
	}
	return addresses
}
