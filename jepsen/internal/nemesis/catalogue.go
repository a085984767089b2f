package nemesis

import (
	"context"
	"fmt"
	"slices"
)

// Fault is one way of hurting a cluster.
type Fault struct {
	Name   string
	traits traits
	run    action
}

type action func(context.Context, *strike) error

// traits say what a fault needs, and which others it can be paired with.
type traits int

const (
	// needsSandbox cuts a network or a disk.
	needsSandbox traits = 1 << iota
	// needsMajority cannot land or heal unless the cluster works, so it cannot come second.
	needsMajority
	// takesNodes wants its victims' processes and disks to itself.
	takesNodes
	// takesAll leaves nothing running for a second fault to hurt.
	takesAll
	// losesData costs a node its disk. Two at once could lose a majority's.
	losesData
)

// NeedsSandbox reports whether the fault needs a [Machine] with a host and a disk.
func (f *Fault) NeedsSandbox() bool { return f.traits&needsSandbox != 0 }

// admits reports whether second may strike while f is in force.
func (f *Fault) admits(second *Fault) bool {
	return f.traits&takesAll == 0 &&
		second.traits&needsMajority == 0 &&
		f.traits&second.traits&losesData == 0 &&
		(f.traits&takesNodes == 0 || second.traits&takesAll == 0)
}

// on chooses the victims and then acts on them.
func on(choose target, act action) action {
	return func(ctx context.Context, s *strike) error {
		s.victims = choose(s)
		return act(ctx, s)
	}
}

// Catalogue returns every fault.
func Catalogue() []*Fault {
	const everything, disk = takesNodes | takesAll, needsSandbox | takesNodes
	faults := []*Fault{
		{"kill-leader", takesNodes, on(theLeader, kill)},
		{"kill-minority", takesNodes, on(aMinority, kill)},
		{"kill-all", everything, on(allNodes, kill)},
		{"stop-leader", takesNodes, on(theLeader, stop)},
		{"stop-minority", takesNodes, on(aMinority, stop)},
		{"stop-all", everything, on(allNodes, stop)},
		{"kill-in-recovery", takesNodes, on(anyNode, killInRecovery)},
		{"kill-in-snapshot", takesNodes | needsMajority, on(anyNode, killInSnapshot)},
		{"pause-leader", takesNodes | needsMajority, on(theLeader, pause)},

		{"isolate-leader", needsSandbox, on(theLeader, isolate)},
		{"partition-halves", needsSandbox, on(leadersHalf, isolate)},
		{"partition-one-way", needsSandbox, on(theLeader, cutOneWay)},
		{"partition-bridge", needsSandbox, on(leadersHalf, cutWithBridge)},
		{"partition-flapping", needsSandbox, on(theLeader, flap)},
		{"lose-replies", needsSandbox | needsMajority, on(allNodes, loseReplies)},

		{"power-loss-leader", disk, on(theLeader, losePower(false))},
		{"power-loss-all", disk | takesAll, on(allNodes, losePower(false))},
		{"torn-power-loss-one", disk, on(anyNode, losePower(true))},
		{"torn-power-loss-all", disk | takesAll, on(allNodes, losePower(true))},
		{"disk-nearly-full", disk | needsMajority, on(anyNode, nearlyFillDisk)},
		{"disk-full", disk, on(anyNode, fillDisk)},
		{"disk-errors", disk | needsMajority, on(anyNode, failDisk)},
		{"disk-hang", disk | needsMajority, on(theLeader, hangDisk)},

		{"clock-ahead", needsMajority, on(anyNode, stepClock(+1))},
		{"clock-back", needsMajority, on(anyNode, stepClock(-1))},

		{"wipe", takesNodes | losesData, on(anyNode, wipe)},
		{"rot-under-leader", takesNodes | losesData | needsMajority, on(theLeader, rot("state/commitlog/*", 16<<10))},
		{"rot-index", takesNodes | losesData | needsMajority, on(anyNode, rot(finishedSnapshots+"/index/*.sst", 0))},
		{"rot-raft-log", takesNodes | losesData | needsMajority, on(anyNode, rot("raft.db-log/*", 0))},
	}
	for _, file := range fileKinds {
		for _, harm := range harms {
			faults = append(faults, &Fault{harm.name + "-" + file.name, takesNodes | losesData | needsMajority, on(anyNode, damage(file.pattern, harm.do))})
		}
	}
	return faults
}

// Find returns the fault of that name.
func Find(name string) (*Fault, error) {
	faults := Catalogue()
	if i := slices.IndexFunc(faults, func(f *Fault) bool { return f.Name == name }); i >= 0 {
		return faults[i], nil
	}
	return nil, fmt.Errorf("no fault is called %q; the faults are %v", name, faults)
}

func (f *Fault) String() string { return f.Name }
