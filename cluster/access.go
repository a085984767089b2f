package cluster

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tminusmq/tminus/cluster/internal/routing"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode"
)

var errLockUnknown = errors.New("this node has just started, and has yet to hear whether its cluster has users")

// LockWatch finds out whether the cluster is locked although this node's replica
// is not: because the node is new, was wiped or was down, or its whole group is new.
// It asks the other nodes, since the replica would show messages before it showed the lock.
type LockWatch struct {
	node       *Node
	beganEmpty bool

	heard   atomic.Pointer[command.Access] // the latest lock of any other node; nil before the first round
	settled atomic.Bool                    // all that must answer have
}

// NewLockWatch returns a watch, which the caller must run. The node must not run yet.
func NewLockWatch(n *Node) *LockWatch {
	return &LockWatch{node: n, beganEmpty: n.raft.ClusterID() == ""}
}

// MayBeLocked reports whether a replica that is open, and has own, must serve no anonymous client.
func (w *LockWatch) MayBeLocked(own command.Access) bool {
	return !w.knows() || own.Follows(*w.heard.Load())
}

// knows is satisfied by a round that nobody answered if this node holds nothing, or
// only what it had before its start. Otherwise an open cluster could not show why it
// has no leader.
func (w *LockWatch) knows() bool {
	return w.settled.Load() || w.heard.Load() != nil && (!w.beganEmpty || w.node.raft.ClusterID() == "")
}

// Await waits until [LockWatch.MayBeLocked] goes by what the other nodes have said.
func (w *LockWatch) Await(ctx context.Context) error {
	for !w.knows() {
		if !ctxtime.Sleep(ctx, probeInterval/25) {
			return errLockUnknown
		}
	}
	return nil
}

// Run asks until a leader that serves has answered. Any later lock comes by the log.
func (w *LockWatch) Run(ctx context.Context) {
	n := w.node
	for {
		leaderID, ready := n.raft.Leadership().LeaderID, n.Ready()
		reports := n.askAccess(ctx)
		w.note(reports)

		fromLeader := leaderID == n.raft.ID() || slices.ContainsFunc(reports, func(r routing.AccessReport) bool { return r.NodeID == leaderID })
		fromOtherGroups := n.listedInOtherGroups.Load() == 0 ||
			slices.ContainsFunc(reports, func(r routing.AccessReport) bool { return r.BrokerName != n.config.BrokerName })
		if fromLeader && fromOtherGroups {
			w.settled.Store(true)
			if ready {
				return
			}
		}
		if !ctxtime.Sleep(ctx, probeInterval/2) {
			return
		}
	}
}

func (w *LockWatch) note(reports []routing.AccessReport) {
	var latest command.Access
	if last := w.heard.Load(); last != nil {
		latest = *last
	}
	for _, r := range reports {
		if r.Locked && r.ChangedAt >= latest.ChangedAt {
			latest = r.Access
		}
	}
	w.heard.Store(&latest)
}

// askAccess returns the reports of the members and the listed nodes that answer.
func (n *Node) askAccess(ctx context.Context) []routing.AccessReport {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	peers := n.peers()
	for _, listed := range n.config.Join {
		address := listed.At(PortPeer)
		if listed != n.config.AdvertisePeer && !slices.ContainsFunc(peers, func(m raftnode.Member) bool { return m.Address == address }) {
			peers = append(peers, raftnode.Member{Address: address})
		}
	}
	own := n.raft.ClusterID()
	return slices.DeleteFunc(n.askReports(ctx, peers, routing.AskAccess), func(r routing.AccessReport) bool {
		return r.BrokerName == n.config.BrokerName && own != "" && r.ClusterID != own
	})
}

// askReports asks peers at once, and returns the reports of those that answer.
func (n *Node) askReports(ctx context.Context, peers []raftnode.Member, ask func(context.Context, net.Conn) (routing.AccessReport, error)) []routing.AccessReport {
	reports := make([]routing.AccessReport, len(peers))
	var calls sync.WaitGroup
	for i, peer := range peers {
		calls.Go(func() {
			if socket, err := n.raft.Dial(ctx, raftnode.ServiceTable, peer); err == nil {
				reports[i], _ = ask(ctx, socket) // a failure counts as silence
			}
		})
	}
	calls.Wait()
	return slices.DeleteFunc(reports, func(r routing.AccessReport) bool { return r.NodeID == "" })
}

func (n *Node) reportAccess(withUsers bool) (r routing.AccessReport, err error) {
	r = routing.AccessReport{NodeID: n.raft.ID(), ClusterID: n.raft.ClusterID(), BrokerName: n.config.BrokerName}
	if withUsers {
		r.Access, r.Records, err = n.raft.State().View().UserRecords()
	} else {
		r.Access, err = n.raft.State().View().Access()
	}
	return r, err
}
