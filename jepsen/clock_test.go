package jepsen

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/variant"
	"github.com/tminusmq/tminus/transport"
)

const year = 365 * 24 * time.Hour

// skewed is a cluster whose clocks can be stepped, with a timer a month ahead.
type skewed struct {
	*rig.Cluster
	t      *testing.T
	client *client.Client
	fired  []string
}

func clockFile(n *rig.Node) string { return filepath.Join(filepath.Dir(n.LogPath), "skew") }

func startSkewed(t *testing.T, nodes int) *skewed {
	c := rig.Start(t, rig.Options{Nodes: nodes, Binary: mustBuild(t, product), Customize: func(n *rig.Node) {
		n.Env = []string{variant.ClockVariable + "=" + clockFile(n)}
	}})
	s := &skewed{Cluster: c, t: t, client: connect(t, c)}
	send(t, s.client, "next month", client.After(year/12))
	awaitStatus(t, isCalm, c.Nodes...)
	return s
}

func (s *skewed) step(skew time.Duration, nodes ...*rig.Node) {
	for _, n := range nodes {
		require.NoError(s.t, variant.SetSkew(clockFile(n), skew))
	}
}

// requireTrueTime shows that timers work, by true time, and that the far one waits.
func (s *skewed) requireTrueTime(name string) {
	s.t.Helper()
	before := time.Now()
	due := send(s.t, s.client, name, client.After(time.Millisecond)).Due
	assert.WithinRange(s.t, due, before.Add(-time.Second), time.Now().Add(time.Second))
	s.fired = append(s.fired, name)
	awaitBodies(s.t, s.Cluster, s.fired...)
}

func TestClocksThatJumpAYearFireNothingUntilAnOperatorAccepts(t *testing.T) {
	t.Parallel()
	s := startSkewed(t, 3)
	s.step(year, s.Nodes[:2]...)
	awaitStatus(t, warns("clocks have jumped"), s.Nodes...)
	s.requireTrueTime("after most have jumped")
	assert.Regexp(t, `tminus_clock_step_seconds 3\.153\d*e\+07`, s.Nodes[2].Metrics())

	s.step(0, s.Nodes...)
	awaitStatus(t, isCalm, s.Nodes...)
	s.requireTrueTime("after they are put right")

	s.step(year, s.Nodes...)
	awaitStatus(t, warns("run tminus clock accept"), s.Nodes...)
	require.NoError(t, s.Nodes[0].Wipe())
	require.NoError(t, s.Start(t.Context()))
	awaitStatus(t, warns("clocks have jumped"), s.Nodes...)
	s.requireTrueTime("after a new node has joined")
	s.Kill()
	require.NoError(t, s.Start(t.Context()))
	s.requireTrueTime("after a restart of all")

	succeed(t, s.Cluster, "clock", "accept")
	awaitBodies(t, s.Cluster, append(s.fired, "next month")...)
	awaitStatus(t, func(status transport.Status) bool { return !warns("clock")(status) }, s.Nodes...)
	s.Kill()
	require.NoError(t, s.Start(t.Context()))
	assert.WithinDuration(t, time.Now().Add(year), send(t, s.client, "later", client.After(time.Millisecond)).Due, time.Minute)
}

func TestALoneNodeIgnoresAJumpButNotADowntime(t *testing.T) {
	t.Parallel()
	s := startSkewed(t, 1)
	s.step(year, s.Nodes...)
	awaitStatus(t, warns("clocks have jumped"), s.Nodes...)
	s.requireTrueTime("after the jump")

	s.Kill()
	s.step(0, s.Nodes...)
	require.NoError(t, s.Start(t.Context()))
	awaitStatus(t, isCalm, s.Nodes...)
	s.requireTrueTime("after it was put right while down")

	s.Kill()
	s.step(year, s.Nodes...)
	require.NoError(t, s.Start(t.Context()))
	awaitBodies(t, s.Cluster, append(s.fired, "next month")...)
	awaitStatus(t, isCalm, s.Nodes...)
}
