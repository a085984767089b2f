package cluster

import (
	"cmp"
	"context"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/raftnode"
)

// transferTarget returns the voter best placed to lead instead of this node, if any can.
func (n *Node) transferTarget() (raftnode.Member, bool) {
	voting, _ := n.lastRound.Load().ofVoters(n.raft.Members())
	fit := slices.DeleteFunc(voting, func(r report) bool {
		return r.NodeID == n.raft.ID() || r.Draining || !r.ClockTrusted || !r.supports(n.raft.State().Version())
	})
	if len(fit) == 0 {
		return raftnode.Member{}, false
	}
	best := slices.MaxFunc(fit, func(a, b report) int { return cmp.Compare(a.AppliedIndex, b.AppliedIndex) })
	return raftnode.Member{ID: best.NodeID, Address: best.PeerAddress}, true
}

// handOver passes leadership on, and reports whether there is anyone to take it.
func (n *Node) handOver(term *raftnode.Term) bool {
	target, exists := n.transferTarget()
	if exists {
		n.config.Logger.Info("handing over leadership", zap.String("to", target.ID))
		term.HandOver(target)
	}
	return exists
}

// Drain takes this node out of routes and out of leadership, or puts it back.
// It goes on relaying for the clients that still call it.
func (n *Node) Drain(draining bool) { n.draining.Store(draining) }

// Draining reports whether routes leave this node out.
func (n *Node) Draining() bool {
	return n.draining.Load() || n.raft.State().View().Retired(n.raft.ID())
}

// StepDown drains this node and, if it leads, waits until another does or none can.
func (n *Node) StepDown(ctx context.Context) {
	n.Drain(true)
	leadership := n.raft.Leadership()
	if leadership.LeaderID != n.raft.ID() {
		return
	}
	if leadership.Term != nil {
		n.handOver(leadership.Term) // if that fails, lead tries again
	}
	for ; leadership.LeaderID == n.raft.ID() || leadership.LeaderID == ""; leadership = n.raft.Leadership() {
		probed := n.lastRound.Load().outdated
		if _, exists := n.transferTarget(); !exists {
			return
		}
		select {
		case <-leadership.Changed:
		case <-probed:
		case <-ctx.Done():
			return
		}
	}
}
