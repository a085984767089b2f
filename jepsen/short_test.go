package jepsen

import (
	"slices"
	"testing"

	"github.com/tminusmq/tminus/jepsen/internal/trial"
)

// TestShortPass plays a few faults of each family. The first schedule
// needs no privileges. It stops all nodes right after a pause, because a leader
// that is deposed with appends in flight must still be able to shut down.
func TestShortPass(t *testing.T) {
	t.Parallel()
	for _, pass := range []struct {
		name   string
		nodes  int
		rounds string
	}{
		{"processes, clocks and files", 3, `
			kill-leader pause-leader stop-all kill-in-snapshot clock-ahead+kill-in-recovery
			flip-snapshot-segment remove-raft-db truncate-raft-log rot-index wipe+stop-leader`},
		{"disks", 3, `
			power-loss-all disk-nearly-full disk-errors lose-replies+kill-leader clock-back+torn-power-loss-all`},
		{"partitions", 5, `
			partition-halves partition-bridge+kill-minority partition-one-way isolate-leader+power-loss-leader`},
	} {
		t.Run(pass.name, func(t *testing.T) {
			t.Parallel()
			const seed = 1
			rounds := slices.Values(script(t, seed, pass.rounds))
			run(t, "short", trial.Plan{Nodes: pass.nodes, Seed: seed, Rounds: rounds}).requireNoViolation(t)
		})
	}
}
