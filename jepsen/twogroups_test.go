package jepsen

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/jepsen/internal/check"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/jepsen/internal/report"
	"github.com/tminusmq/tminus/jepsen/internal/trial"
)

// TestTwoGroups holds each Raft group of one cluster to all the promises, while
// the tminus client sends to both and one consumer group reads both.
func TestTwoGroups(t *testing.T) {
	t.Parallel()
	const seed = 1
	binary, err := product()
	require.NoError(t, err)
	histories, err := trial.RunTwoGroups(t.Context(), trial.Plan{
		Binary: binary, Dir: t.TempDir(), Nodes: 3, Seed: seed, Logf: t.Logf,
		Rounds: slices.Values(script(t, seed, "kill-all pause-leader")),
	})
	require.NoError(t, err)
	for _, h := range histories {
		t.Logf("%+v", report.Total(h))
		verdicts := check.All(h)
		require.Empty(t, verdicts.Failed(), verdicts.String())
	}

	// A send whose outcome is unknown is in both histories, and each allows it once.
	inFirst := map[string]bool{}
	for _, r := range histories[0].Final.Queues {
		inFirst[r.ID] = true
	}
	for _, r := range histories[1].Final.Queues {
		assert.False(t, inFirst[r.ID], "%s is in both groups", r.ID)
	}
	crossed := history.Count(histories[1].Final.Queues, func(r history.Read) bool { return strings.HasPrefix(r.ID, "broker-a-client") })
	assert.Positive(t, crossed, "a client that was given only the first group's addresses reached the second")
}
