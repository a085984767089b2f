// Package nemesis injects faults, alone and in pairs, on a seeded schedule.
//
// A fault is one function: it strikes, records its evidence of having landed,
// holds, and heals. The second fault of a pair runs inside the first one's
// hold. A node must repair damage by itself. When it ends over its disk, the
// fault does what the node tells an operator to do, and no more.
//
// The seed fixes the faults, their order, their lengths and their choices. It
// cannot fix how processes interleave, so a replay is likely, not exact.
package nemesis

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// Stage is a cluster, and the machines under it.
type Stage struct {
	Cluster  *rig.Cluster
	Machines []Machine // by the index of their node
	Recorder *history.Recorder
}

// Machine is what a node runs on. Outside a sandbox it has only a clock.
type Machine struct {
	ClockFile string // see variant.Skewable
	Host      *sandbox.Host
	Disk      *sandbox.Disk
}

// Play runs a round and waits until the cluster is whole again. An error means
// that a node misbehaved or a fault did not land, and that no more rounds can follow.
func (st *Stage) Play(ctx context.Context, round Round) error {
	leader, err := st.Cluster.Leader(ctx)
	if err != nil {
		return err
	}
	s := &strike{
		Stage: st, round: round, random: rand.New(rand.NewPCG(round.Seed, 0)),
		leader: leader, free: slices.Clone(st.Cluster.Nodes),
	}
	if err := s.run(ctx); err != nil {
		return err
	}
	if err := st.waitWhole(ctx); err != nil {
		return fmt.Errorf("no recovery from %s: %w", round, err)
	}
	return nil
}

// waitWhole waits until every node is caught up, and none has left a ghost in the group.
func (st *Stage) waitWhole(ctx context.Context) error {
	return rig.Until(ctx, func(ctx context.Context) error {
		for _, n := range st.Cluster.Nodes {
			if !n.Running() {
				return fmt.Errorf("%w: %s has ended without cause; its log ends:\n%s", rig.ErrHopeless, n, n.LogTail(5))
			}
		}
		statuses, err := st.Cluster.WaitCaughtUp(ctx)
		for _, status := range statuses {
			if len(status.Nodes) != len(st.Cluster.Nodes) {
				err = errors.Join(err, fmt.Errorf("the group has the members %+v", status.Nodes))
			}
		}
		return err
	})
}

// strike is one fault in progress.
type strike struct {
	*Stage
	round  Round
	depth  int // the index of this fault in the round
	random *rand.Rand

	leader *rig.Node   // when last known
	free   []*rig.Node // the nodes that no fault in force has taken

	victims []*rig.Node
	record  history.Fault
}

func (s *strike) fault() *Fault { return s.round.Faults[s.depth] }

func (s *strike) run(ctx context.Context) error {
	s.record = history.Fault{Span: history.Span{Start: s.Recorder.Now()}, Name: s.fault().Name, Paired: len(s.round.Faults) > 1}
	err := s.fault().run(ctx, s)
	s.record.End = s.Recorder.Now()
	for _, n := range s.victims {
		s.record.Victims = append(s.record.Victims, n.Name)
	}
	s.Recorder.Update(func(h *history.History) { h.Faults = append(h.Faults, s.record) })
	if err != nil {
		return fmt.Errorf("%s on %v: %w", s.record.Name, s.victims, err)
	}
	return nil
}

// landed records how the fault is known to have landed.
func (s *strike) landed(format string, args ...any) { s.record.Evidence = fmt.Sprintf(format, args...) }

// hold keeps the fault in force for its time, or for that of the next fault in the round.
func (s *strike) hold(ctx context.Context) error {
	if s.depth+1 == len(s.round.Faults) {
		return sleep(ctx, s.round.Hold)
	}
	next := &strike{Stage: s.Stage, round: s.round, depth: s.depth + 1, random: s.random, leader: s.leader, free: s.free}
	if s.fault().traits&takesNodes != 0 {
		next.free = without(s.free, s.victims)
	}
	// Under the first fault there may be no leader to be found.
	search, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if leader, err := rig.LeaderAmong(search, next.free); err == nil {
		next.leader = leader
	} else if !slices.Contains(next.free, next.leader) {
		next.leader = next.free[s.random.IntN(len(next.free))]
	}
	return next.run(ctx)
}

// outlive waits until the nodes that are not victims have elected one of their
// own, and then holds. Under another fault they may lack a majority, so it only holds.
func (s *strike) outlive(ctx context.Context) error {
	if s.depth == 0 && slices.Contains(s.victims, s.leader) && 2*len(s.victims) < len(s.Cluster.Nodes) {
		successor, err := rig.LeaderAmong(ctx, without(s.free, s.victims))
		if err != nil {
			return fmt.Errorf("no successor: %w", err)
		}
		s.leader = successor
		s.record.Evidence += fmt.Sprintf("; %s took over", successor)
	}
	return s.hold(ctx)
}

func (s *strike) machine(n *rig.Node) Machine { return s.Machines[n.Index] }

// target chooses a fault's victims.
type target func(*strike) []*rig.Node

func theLeader(s *strike) []*rig.Node { return []*rig.Node{s.leader} }

func allNodes(s *strike) []*rig.Node { return s.free }

// anyNode is the leader half of the time.
func anyNode(s *strike) []*rig.Node {
	if s.random.IntN(2) == 0 {
		return theLeader(s)
	}
	return s.followers()[:1]
}

// aMinority is as many followers as the group can spare.
func aMinority(s *strike) []*rig.Node {
	followers := s.followers()
	return followers[:min(len(followers), (len(s.Cluster.Nodes)-1)/2)]
}

// followers returns the free nodes but the leader, shuffled.
func (s *strike) followers() []*rig.Node { return shuffled(s.random, without(s.free, theLeader(s))) }

func without[T comparable](items, these []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(these, item) })
}

func shuffled[T any](random *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
