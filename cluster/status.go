package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

// Leader returns the member that leads, as far as this node knows, and a channel
// that is closed when that changes.
func (n *Node) Leader() (leader raftnode.Member, known bool, changed <-chan struct{}) {
	leadership, members := n.raft.Leadership(), n.raft.Members()
	if i := slices.IndexFunc(members, hasID(leadership.LeaderID)); i >= 0 {
		return members[i], true, leadership.Changed
	}
	// A node that is still catching up hears from its leader before it has a member list.
	return raftnode.Member{ID: leadership.LeaderID}, leadership.LeaderID != "", leadership.Changed
}

// LeaderOf is [Node.Leader] for the Raft group of any broker name.
func (n *Node) LeaderOf(broker string) (leader raftnode.Member, known bool, changed <-chan struct{}) {
	if broker == n.config.BrokerName {
		return n.Leader()
	}
	for _, remote := range n.routes.RemoteBrokers() {
		if remote.Name == broker {
			meta, changed := remote.Leader()
			return raftnode.Member{ID: meta.NodeID, Address: meta.PeerAddress}, remote.Up, changed
		}
	}
	return raftnode.Member{}, false, nil
}

// Ready reports whether this node knows of a leader that serves.
func (n *Node) Ready() bool {
	leaderID := n.raft.Leadership().LeaderID
	if leaderID == n.raft.ID() {
		return n.servesAndCommits()
	}
	return n.lastRound.Load().reports[leaderID].Serving
}

// CaughtUp reports whether this node has drawn level with a leader since it started.
// Until then, the group may stall if another node is stopped.
func (n *Node) CaughtUp() bool { return n.caughtUp.Load() }

func (n *Node) servesAndCommits() bool {
	return n.serving.Load() && n.raft.Health().CannotCommit == nil
}

// CatchUp waits until this node has applied all that the leader has by now.
func (n *Node) CatchUp(ctx context.Context) error {
	leader, known, _ := n.Leader()
	if !known {
		return errors.New("there is no leader")
	}
	r, err := n.probe(ctx, leader)
	if err != nil {
		return fmt.Errorf("the leader does not answer: %w", err)
	} else if !r.Serving {
		return errors.New("the leader is not serving yet")
	}
	for n.raft.State().View().Progress().AppliedIndex < r.AppliedIndex {
		if !ctxtime.Sleep(ctx, probeInterval/10) {
			return fmt.Errorf("this node is behind the leader: %w", ctx.Err())
		}
	}
	return nil
}

// Status returns this node's view of the cluster. Its warnings name consumer groups
// and topics only if withNames is set.
func (n *Node) Status(withNames bool) (transport.Status, error) {
	state := n.raft.State()
	progress := state.View().Progress()
	// These could otherwise contradict the rest.
	n.warnings.set(warnNeighbours, n.checkNeighbours())
	n.warnings.set(warnStep, n.checkStep())
	if !state.View().ReleasesHeld() {
		n.warnings.set(warnHold, nil)
	}
	status := transport.Status{
		NodeID:         n.raft.ID(),
		ClusterID:      n.raft.ClusterID(),
		LeaderID:       n.raft.Leadership().LeaderID,
		BrokerName:     n.config.BrokerName,
		Brokers:        n.Brokers(),
		Ready:          n.Ready(),
		Version:        int(state.Version()),
		VersionLimit:   int(state.View().VersionLimit()),
		ReleasesHeld:   state.View().ReleasesHeld(),
		Unread:         append([]transport.Unread{}, n.Unread()...),
		AppliedIndex:   progress.AppliedIndex,
		CommitLogBytes: progress.LogEnd,
		TrimmedBytes:   progress.LogEnd - state.View().Storage().Bytes,
		SweptBytes:     progress.LogStart,
		Nodes:          []transport.NodeStatus{},
		Timers:         backlogStatus(state.View().TimerBacklog()),
		Warnings:       n.warnings.list(withNames),
	}
	for _, m := range n.raft.Members() {
		status.Nodes = append(status.Nodes, n.nodeStatus(m, status))
	}
	table := state.View().LevelTable()
	for level := 1; level <= command.MaxLevels; level++ {
		backlog, err := state.View().LevelBacklog(level)
		if err != nil {
			return transport.Status{}, err
		}
		entry := transport.LevelStatus{Level: level, Backlog: backlogStatus(backlog)}
		if level <= len(table) {
			entry.Delay = table[level-1]
		} else if backlog.Pending == 0 {
			continue
		}
		status.Levels = append(status.Levels, entry)
	}
	return status, nil
}

func (n *Node) nodeStatus(m raftnode.Member, own transport.Status) transport.NodeStatus {
	r, reachable := n.lastRound.Load().reports[m.ID]
	node := transport.NodeStatus{
		ID: m.ID, Broker: n.config.BrokerName, Address: r.ClientAddress, Role: transport.RoleFollower,
		Reachable: reachable, Draining: r.Draining, AppliedIndex: r.AppliedIndex,
		Release: r.Release, LowestVersion: int(r.LowestVersion), HighestVersion: int(r.HighestVersion),
	}
	if m.ID == own.NodeID {
		node.AppliedIndex = own.AppliedIndex
	}
	peer, err := ParseAddress(m.Address)
	if !reachable && err == nil {
		node.Address = peer.At(PortClient - PortPeer)
	}
	if m.ID == own.LeaderID {
		node.Role = transport.RoleLeader
	} else if !m.Voter {
		node.Role = transport.RoleLearner
	}
	return node
}

func backlogStatus(b fsm.Backlog) transport.Backlog {
	return transport.Backlog{Pending: b.Pending, Delivered: b.Delivered, Cancelled: b.Cancelled, NextDue: b.NextDue}
}
