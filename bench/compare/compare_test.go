package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
)

func compare(t *testing.T, out, line string) error {
	args := append(strings.Fields(line), "--out", out)
	if binary := os.Getenv("TMINUS_BINARY"); binary != "" {
		args = append(args, "--tminus", binary)
	}
	cmd := newCommand()
	cmd.SetArgs(args)
	cmd.SetOut(t.Output())
	cmd.SetErr(t.Output())
	return cmd.ExecuteContext(t.Context())
}

// TestShrunkenRuns runs each kind of measurement on tminus, at a size that proves
// nothing about speed. The peers take minutes to build and start.
func TestShrunkenRuns(t *testing.T) {
	const small = " --tminus-conf snapshotIntervalBytes=1048576 --tminus-conf mappedFileSizeCommitLog=262144"
	out := t.TempDir()
	require.NoError(t, compare(t, out, "peers --systems tminus --workloads send,serial --runs 2 --duration 50ms --warm-up 0"))
	require.NoError(t, compare(t, out, "growth --stored 2 --topics 20 --rate 2000 --duration 200ms"+small))
	require.NoError(t, compare(t, out, "steady --rate 500 --duration 3s --retention 2s"+small))

	all, err := record.Load(out)
	require.NoError(t, err)
	rounds := all.Systems[system.Tminus].Rounds
	require.Len(t, rounds, 2)
	assert.Len(t, rounds[1].Results, 2)
	assert.Positive(t, rounds[1].Memory[*rounds[1].Leader].OwnMiB)

	require.Len(t, all.Growth.Stages, 2)
	assert.GreaterOrEqual(t, all.Growth.Stages[1].StoredBytes, int64(2<<20))
	assert.Equal(t, 20, all.Growth.Stages[0].Topics)

	assert.EqualValues(t, 1500, all.Steady.Result.Acknowledged)
	assert.NotEmpty(t, all.Steady.Snapshots)

	text, err := os.ReadFile(filepath.Join(out, "report.md"))
	require.NoError(t, err)
	for _, heading := range []string{"All figures", "Cost as the data grows", "A long run"} {
		assert.Contains(t, string(text), "### "+heading)
	}
	data, err := filepath.Glob(filepath.Join(out, "data-*"))
	require.NoError(t, err)
	assert.Empty(t, data)
}

func TestBadInput(t *testing.T) {
	for line, want := range map[string]string{
		"peers --systems kafka":   `"kafka" is not a system`,
		"peers --workloads fast":  `"fast" is not a workload`,
		"peers --runs 0":          "--runs is 0",
		"sdk --systems nats":      "nats does not serve",
		"sdk --runs 0":            "--runs is 0",
		"growth --topics 0":       "the number of topics is 0",
		"steady --duration 2h":    "the duration is 2h",
		"report":                  "holds no results",
		"report --root internal/": "is not tminus's repository",
	} {
		assert.ErrorContains(t, compare(t, t.TempDir(), line), want)
	}
}
