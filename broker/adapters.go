package broker

import (
	"context"
	"io"
	"net"

	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/raftnode"
)

// clusterNode implements [core.Cluster] and [http.Node].
type clusterNode struct{ *cluster.Node }

func (n clusterNode) SnapshotSoon() { n.Replica().SnapshotSoon() }

func (n clusterNode) Backup() (io.ReadCloser, int64, error) { return n.Replica().Backup() }

func (n clusterNode) dialRelay(ctx context.Context, to raftnode.Member) (net.Conn, error) {
	return n.Replica().Dial(ctx, raftnode.ServiceRelay, to)
}

// termLog implements [core.Log].
type termLog struct {
	*raftnode.Term
	node *cluster.Node
}

func (l termLog) RemoveNode(id string) error     { return l.node.Remove(l.Term, id) }
func (l termLog) AdoptUsers(broker string) error { return l.node.AdoptUsers(l.Term, broker) }
func (l termLog) AcceptClocks() error            { return l.node.AcceptClocks(l.Term) }
