package cluster

import (
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm"
)

// divergence is an entry after which this replica's hash differs from some voters'.
type divergence struct {
	own, theirs fsm.Hash
	voters      []string // that have theirs
}

// findDivergence returns the difference that most voters agree on, if any differ.
func findDivergence(own []fsm.Hash, voting []report) (d divergence, found bool) {
	for _, hash := range own {
		votersBySum := make(map[uint64][]string)
		for _, r := range voting {
			i := slices.IndexFunc(r.Hashes, func(h fsm.Hash) bool { return h.Index == hash.Index })
			if i < 0 || r.Hashes[i].Sum == hash.Sum {
				continue
			}
			theirs := r.Hashes[i]
			votersBySum[theirs.Sum] = append(votersBySum[theirs.Sum], r.NodeID)
			if voters := votersBySum[theirs.Sum]; len(voters) > len(d.voters) {
				d, found = divergence{hash, theirs, voters}, true
			}
		}
	}
	return d, found
}

// checkHashes has this replica refilled if a majority of the voters agree on
// another state. With no such majority, it only says that replicas differ.
func (n *Node) checkHashes(own report, voting []report, voters int) error {
	d, found := findDivergence(own.Hashes, voting)
	if !found {
		return nil
	}
	difference := fmt.Errorf("this replica's state differs from that of %v: after Raft entry %d its hash is %016x, and theirs is %016x",
		d.voters, d.own.Index, d.own.Sum, d.theirs.Sum)
	if len(d.voters) > voters/2 {
		n.raft.Refill(difference)
		return difference
	}
	return fmt.Errorf("%w; a replica that differs from a majority is refilled, so have all voters running", difference)
}
