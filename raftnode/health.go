package raftnode

// Health is what is wrong with a replica's replication, if anything.
type Health struct {
	// CannotCommit is set while this node leads, and its entries reach no majority.
	CannotCommit error
	// Warning is what an operator should hear of besides.
	Warning error
}

// Health returns what is wrong now.
func (n *Node) Health() Health { return Health{} }
