package raftnode

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// diverge has a node's state declared wrong, stops it, and returns why it does
// not open again. The fatal entry ends only the calling goroutine.
func (g *group) diverge(n *Node) *UnusableError {
	var calling sync.WaitGroup
	calling.Go(func() { n.Refill(errors.New("its hash differs")) })
	calling.Wait()
	g.stop(n)
	_, err := Open(g.config(n.config.Dir))
	unusable, ok := errors.AsType[*UnusableError](err)
	require.True(g.t, ok, err)
	require.ErrorContains(g.t, err, "its hash differs")
	return unusable
}

func (g *group) refillConfig() RefillConfig {
	config := RefillConfig{Advertise: "127.0.0.1:1", Logger: g.logger}
	for n := range g.running {
		config.Peers = append(config.Peers, n.Listener(ServiceProbe).Addr().String())
	}
	return config
}

func newGroupThatSurvivesFatal(t *testing.T) *group {
	g := newGroup(t)
	g.logger = zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenGoexit))
	return g
}

func TestADivergedNodeKeepsNothingOfItsOwn(t *testing.T) {
	t.Parallel()
	g := newGroupThatSurvivesFatal(t)
	g.form(3)
	g.send(0, 20, 10_000)
	old := g.follower()
	g.requireHolds(old, 20)
	unusable := g.diverge(old)

	// With one of the others down, no leader can commit.
	down := g.follower()
	g.stop(down)
	briefly, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	require.ErrorIs(t, unusable.AwaitRefill(briefly, g.refillConfig()), context.DeadlineExceeded)
	_, err := Open(g.config(old.config.Dir))
	require.ErrorAs(t, err, &unusable)

	g.start(down.config.Dir)
	require.NoError(t, unusable.AwaitRefill(t.Context(), g.refillConfig()))
	n := g.start(old.config.Dir)
	assert.NotEqual(t, old.ID(), n.ID())
	assert.Equal(t, old.ClusterID(), n.ClusterID())
	assert.Zero(t, n.Stats().LastIndex)
	assert.Zero(t, n.State().View().Progress().LogEnd)
	assert.True(t, n.Stats().Refilling)

	kept, err := Verify(filepath.Join(old.config.Dir, asideDir))
	require.NoError(t, err)
	assert.Equal(t, old.ID(), kept.NodeID)

	g.inSomeTerm(func(term *Term) error { return term.PutMember(Member{ID: n.ID(), Voter: true}) })
	g.requireHolds(n, 20)
	require.Eventually(t, func() bool { return !n.Stats().Refilling }, waitLimit, poll)
	assert.NoDirExists(t, filepath.Join(old.config.Dir, asideDir))
}

func TestAStartAfterDamageNeedsARefillOnlyIfTheSnapshotHasIt(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	old := g.form(1)[0]
	g.send(0, 3, 100)
	g.stop(old)
	d, found := old.dir, fault{Kind: faultDamaged, Cause: "a table fails its checksum"}

	require.NoError(t, found.record(d.path))
	n := g.start(d.path)
	assert.Equal(t, old.ID(), n.ID())
	assert.NoFileExists(t, d.join(faultFile))
	g.requireHolds(n, 3)
	g.stop(n)

	tables, err := filepath.Glob(filepath.Join(d.join(snapshotsDir), "*", "index", "*.sst"))
	require.NoError(t, err)
	table, err := os.ReadFile(tables[0])
	require.NoError(t, err)
	table[0] ^= 1
	require.NoError(t, os.WriteFile(tables[0], table, 0o600))
	require.NoError(t, found.record(d.path))
	_, err = Open(g.config(d.path))
	assert.ErrorAs(t, err, new(*UnusableError))
	assert.ErrorContains(t, err, tables[0]+" fails its checksum")
}

func TestOnlyItsOwnGroupAllowsARefill(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	n := g.form(1)[0]
	g.term()
	stranger := refillRequest{Address: "127.0.0.1:2"}
	_, err := n.allowRefill(stranger)
	assert.ErrorContains(t, err, "no member at 127.0.0.1:2")

	stranger.ClusterID, stranger.Address = "another", n.Members()[0].Address
	_, err = n.allowRefill(stranger)
	assert.ErrorContains(t, err, "another cluster")
}

func TestSettingAsideIsFinishedAfterACrash(t *testing.T) {
	t.Parallel()
	moved := []string{formatFile, logFile, logFile + "-log", snapshotsDir}
	for done := range len(moved) + 2 {
		g := newGroup(t)
		old := g.form(1)[0]
		g.send(0, 1, 1)
		g.stop(old)
		d := old.dir
		require.NoError(t, fault{Kind: faultRefilling, Identity: d.log.Identity()}.record(d.path))
		if done > len(moved) {
			require.NoError(t, d.setAside(old.ClusterID()))
		} else {
			require.NoError(t, os.Mkdir(d.join(asideDraftDir), 0o700))
			for _, name := range moved[:done] {
				require.NoError(t, os.Rename(d.join(name), filepath.Join(d.join(asideDraftDir), name)))
			}
		}

		n := g.start(d.path)
		assert.NotEqual(t, old.ID(), n.ID(), done)
		assert.Zero(t, n.Stats().LastIndex, done)
		kept, err := Verify(d.join(asideDir))
		require.NoError(t, err, done)
		assert.Equal(t, old.ID(), kept.NodeID, done)
		assert.Positive(t, kept.LastIndex, done)
	}
}

func TestADirectoryOfAnotherProgramIsNotDamage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, stateDir), 0o700))
	_, err := Open(newGroup(t).config(dir))
	assert.ErrorContains(t, err, "FORMAT is missing")
	assert.NotErrorAs(t, err, new(*UnusableError))
}
