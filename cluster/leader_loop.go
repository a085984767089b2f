package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster/internal/roster"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
)

// leaderLoop does a leader's duties in each term that this node has.
func (n *Node) leaderLoop(ctx context.Context, serve func(*raftnode.Term)) {
	for ctx.Err() == nil {
		leadership := n.raft.Leadership()
		if term := leadership.Term; term != nil {
			stop := context.AfterFunc(ctx, term.End)
			n.lead(term, serve)
			stop()
		}
		select {
		case <-leadership.Changed:
		case <-ctx.Done():
		}
	}
}

// lead looks at the group after each round of probes, until the term ends.
func (n *Node) lead(term *raftnode.Term, serve func(*raftnode.Term)) {
	var server sync.WaitGroup
	defer n.warnings.set(warnHalfMessages, nil)
	defer server.Wait()
	defer n.serving.Store(false)
	for term.Context().Err() == nil {
		round, fit := n.lastRound.Load(), n.clock.Trusted()
		if (round.badClock != nil || n.Draining()) && n.handOver(term) {
			return
		}
		if !fit && n.serving.Load() {
			term.End()
			return
		}
		if fit && n.formed() && !n.serving.Load() {
			if err := n.adoptMissedUsers(term); err != nil {
				term.End() // the next leader tries again
				return
			}
			n.term.Store(n.raft.Stats().Term)
			n.serving.Store(true)
			server.Go(func() { serve(term) })
			server.Go(func() { n.publishLoop(term.Context()) })
			server.Go(func() { n.unreadLoop(term.Context()) })
			server.Go(func() { n.syncTopics(term) })
		}

		changed, err := n.reconcile(term, round)
		if err != nil {
			n.config.Logger.Warn("could not change the Raft group; the next leader will try again", zap.Error(err))
		} else if changed {
			continue
		}
		select {
		case <-round.outdated:
		case <-term.Context().Done():
		}
	}
}

// reconcile makes the next change that the group needs, and reports whether there was one.
func (n *Node) reconcile(term *raftnode.Term, round *probeRound) (changed bool, err error) {
	if change, needed := n.view(round).Next(); needed {
		m := change.Member
		n.config.Logger.Info("changing a member", zap.String("node", m.ID), zap.String("because", change.Reason),
			zap.String("address", m.Address), zap.Bool("voter", m.Voter), zap.Bool("remove", change.Remove))
		if change.Remove {
			return true, term.RemoveMember(m.ID)
		}
		return true, term.PutMember(m)
	}

	cmd := n.nextCommand(round)
	if cmd != nil {
		_, err = term.Apply(cmd)
	}
	return cmd != nil, err
}

// nextCommand returns what the group should agree on next, or nil.
func (n *Node) nextCommand(round *probeRound) command.Command {
	state := n.raft.State()
	voting, voters := round.ofVoters(n.raft.Members())
	if !n.formed() {
		if voters < n.expected() {
			return nil
		}
		n.config.Logger.Info("the cluster has formed", zap.String("cluster", n.raft.ClusterID()), zap.Int("voters", voters))
		return &command.Form{ClusterID: n.raft.ClusterID(), Settings: state.Version().Known(n.config.FileSettings)}
	}
	// Settings come first, since one of them may hold the version back.
	if len(voting) == voters {
		_, lastFile := state.View().Settings()
		if edits := state.Version().Known(agreedEdits(lastFile, voting)); len(edits) > 0 {
			n.config.Logger.Info("adopting settings that every voter's file agrees on", zap.Reflect("settings", edits))
			return &command.Configure{Settings: edits, FromFile: true}
		}
	}
	if next, possible := n.nextVersion(round); possible {
		n.config.Logger.Info("raising the active version, which every member supports", zap.Int("version", int(next)))
		return &command.RaiseVersion{To: next}
	}
	return nil
}

func (n *Node) view(round *probeRound) roster.View {
	view := roster.View{Members: n.raft.Members(), Retired: n.raft.State().View().Retired}
	for _, id := range slices.Sorted(maps.Keys(round.reports)) {
		r := round.reports[id]
		if !r.supports(n.raft.State().Version()) {
			continue // it is neither taken in, nor counted on
		}
		caughtUp := r.AppliedIndex > 0 && r.AppliedIndex >= round.appliedBefore
		view.Running = append(view.Running, roster.Node{ID: id, Address: r.PeerAddress, CaughtUp: caughtUp})
	}
	return view
}

// ErrCannotRemove is wrapped by the reasons that [Node.Remove] refuses for.
var ErrCannotRemove = errors.New("the node was not removed")

// Remove retires a member for good. The leader takes it out of the group next.
func (n *Node) Remove(term *raftnode.Term, nodeID string) error {
	if n.raft.State().View().Retired(nodeID) {
		return nil
	}
	if err := n.view(n.lastRound.Load()).CheckRemoval(nodeID); err != nil {
		return fmt.Errorf("%w: %w", ErrCannotRemove, err)
	}
	_, err := term.Apply(&command.Retire{NodeID: nodeID})
	return err
}
