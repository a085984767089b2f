package cluster

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
)

func (r report) supports(v command.Version) bool {
	return r.LowestVersion <= v && v <= r.HighestVersion
}

// reachableVersion returns the highest version that every member supports, and
// that an operator's limit allows. A member that has not answered supports none.
func reachableVersion(members []raftnode.Member, reports map[string]report, limit command.Version) command.Version {
	reachable := command.HighestVersion
	if limit != 0 {
		reachable = min(reachable, limit)
	}
	for _, m := range members {
		reachable = min(reachable, reports[m.ID].HighestVersion)
	}
	return reachable
}

// nextVersion returns the version that the leader should make active, if any.
func (n *Node) nextVersion(round *probeRound) (command.Version, bool) {
	state := n.raft.State()
	next := reachableVersion(n.raft.Members(), round.reports, state.View().VersionLimit())
	return next, next > state.Version()
}

// checkVersions names a node that cannot be in the group, be it this one.
func checkVersions(round *probeRound, active command.Version) error {
	for _, id := range slices.Sorted(maps.Keys(round.reports)) {
		if r := round.reports[id]; !r.supports(active) {
			return fmt.Errorf("the node at %s is refused: its release %s supports versions %d to %d, and version %d is active; "+
				"run a release that supports that", r.ClientAddress, r.Release, r.LowestVersion, r.HighestVersion, active)
		}
	}
	return nil
}
