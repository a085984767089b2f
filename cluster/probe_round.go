package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/cluster/internal/clock"
	"github.com/tminusmq/tminus/cluster/internal/routing"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode"
)

const probeInterval = 250 * time.Millisecond

// probeRound is the outcome of one round of probes. It never changes once stored.
type probeRound struct {
	// reports has each node that answered and could be in this group, this one too.
	reports map[string]report
	// appliedBefore is this node's applied index as of the round before.
	appliedBefore uint64
	// noRoom is why sends must be refused, if they must.
	noRoom error
	// badClock is set if the voters that answered disagree with this node's clock.
	badClock error
	// readyAt is when a round last found a leader that serves.
	readyAt time.Time
	// stage is this group's, by this node's replica.
	stage routing.Stage

	outdated chan struct{}
}

func newProbeRound() *probeRound {
	return &probeRound{reports: make(map[string]report), outdated: make(chan struct{})}
}

// ofVoters returns the reports of the voters that answered, and how many voters there are.
func (round *probeRound) ofVoters(members []raftnode.Member) (reports []report, voters int) {
	for _, m := range members {
		if !m.Voter {
			continue
		}
		voters++
		if r, answered := round.reports[m.ID]; answered {
			reports = append(reports, r)
		}
	}
	return reports, voters
}

func (n *Node) probeLoop(ctx context.Context) {
	stage := stageWatch{state: n.raft.State()}
	for {
		previous, next := n.lastRound.Load(), newProbeRound()
		next.appliedBefore = previous.reports[n.raft.ID()].AppliedIndex
		next.stage = stage.read()
		wall := clock.Read(wallClock)

		var active command.Version // a node that is in no cluster yet has no other way to know
		for _, r := range n.probeAll(ctx, n.peers()) {
			if r.BrokerName == n.config.BrokerName && r.ClusterID != "" && (r.ClusterID == n.raft.ClusterID() || n.raft.ClusterID() == "") {
				active = max(active, r.ActiveVersion)
			}
			if r.BrokerName == n.config.BrokerName && (r.ClusterID == "" || r.ClusterID == n.raft.ClusterID()) {
				next.reports[r.NodeID] = r
			}
		}
		next.reports[n.raft.ID()] = n.report()

		voting, voters := next.ofVoters(n.raft.Members())
		next.badClock, next.noRoom = n.checkClock(wall, voting, voters), n.checkRoom(voting)
		n.warnings.set(warnClock, next.badClock)
		n.warnings.set(warnStep, n.checkStep())
		n.warnings.set(warnRoom, next.noRoom)
		n.warnings.set(warnFullness, n.checkFullness(voting))
		n.warnings.set(warnUnread, n.checkUnread(voting))
		n.warnings.set(warnVersion, checkVersions(next, max(active, n.raft.State().Version())))
		n.warnings.set(warnHashes, n.checkHashes(next.reports[n.raft.ID()], voting, voters))
		health := n.raft.Health()
		n.warnings.set(warnCommit, health.CannotCommit)
		n.warnings.set(warnReplication, health.Warning)
		n.warnings.set(warnSettings, n.checkFileSettings())
		n.warnings.set(warnMembership, n.checkMembership(voters))
		n.warnings.set(warnNeighbours, n.checkNeighbours())
		n.gossipDraining.Store(next.reports[n.raft.ID()].Draining)
		next.readyAt = previous.readyAt
		if leader := next.reports[n.raft.Leadership().LeaderID]; leader.Serving {
			next.readyAt = time.Now()
			// Under load a follower is always a little behind, so the round before counts too.
			if before := previous.reports[leader.NodeID]; before.Serving {
				leader = before
			}
			if next.reports[n.raft.ID()].AppliedIndex >= leader.AppliedIndex {
				n.caughtUp.Store(true)
			}
		}

		n.lastRound.Store(next)
		close(previous.outdated)
		if !ctxtime.Sleep(ctx, probeInterval) {
			return
		}
	}
}

// peers returns the other members, and the nodes that gossip says could be.
func (n *Node) peers() []raftnode.Member {
	peers := n.raft.Members()
	for _, meta := range n.directory.Nodes() {
		if meta.BrokerName == n.config.BrokerName && !slices.ContainsFunc(peers, hasID(meta.NodeID)) {
			peers = append(peers, raftnode.Member{ID: meta.NodeID, Address: meta.PeerAddress})
		}
	}
	return slices.DeleteFunc(peers, hasID(n.raft.ID()))
}

func hasID(id string) func(raftnode.Member) bool {
	return func(m raftnode.Member) bool { return m.ID == id }
}

func (n *Node) checkMembership(voters int) error {
	switch {
	case n.raft.State().View().Retired(n.raft.ID()):
		return errors.New("this node has been removed from the cluster; stop it, and empty its data directory before it joins again")
	case voters > 0 && voters < n.expected() && !n.formed():
		return fmt.Errorf("waiting for %d voters (--expect) before serving; there are %d", n.expected(), voters)
	}
	return nil
}
