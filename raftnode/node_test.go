package raftnode

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
)

// proposeMany proposes messages 0 to count-1 without waiting, calls halfway in
// the middle, and returns each one's error.
func proposeMany(term *Term, count, size int, halfway func()) []error {
	errs := make([]error, count)
	var answered sync.WaitGroup
	answered.Add(count)
	for i := range count {
		if i == count/2 {
			halfway()
		}
		term.Propose(numbered(i, size), func(_ command.Result, err error) {
			errs[i] = err
			answered.Done()
		})
	}
	answered.Wait()
	return errs
}

func TestProposalsShareEntriesAndKeepTheirOrder(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	n := g.form(1)[0]
	require.NoError(t, errors.Join(proposeMany(g.term(), 2000, 2000, func() {})...))
	g.requireHolds(n, 2000)
	assert.Less(t, n.State().View().Progress().AppliedIndex, uint64(2000))
}

func TestALazyProposalIsAppliedEvenAlone(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	n := g.form(1)[0]
	g.term().ProposeLazily(numbered(0, 1))
	g.requireHolds(n, 1)
}

func TestAnEndedTermAppliesAPrefixAndRefusesTheRest(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	n := g.form(1)[0]
	g.send(0, 1, 1)
	term := g.term()
	errs := proposeMany(term, 400, 20_000, term.End)

	applied := 0
	for errs[applied] == nil {
		applied++
	}
	for _, err := range errs[applied:] {
		require.ErrorIs(t, err, ErrNotLeader)
	}
	g.term() // a new one follows, past a barrier
	g.requireHolds(n, max(applied, 1))
}

func TestAHandOverMovesLeadership(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	g.form(3)
	successor := g.follower()
	g.inSomeTerm(func(term *Term) error {
		term.HandOver(Member{ID: successor.ID()})
		if g.term().node != successor {
			return errors.New("another node leads")
		}
		return nil
	})
}

func TestWithoutAMajorityTheOutcomeIsUnknown(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	g.form(2)
	term, follower := g.term(), g.follower()
	g.stop(follower)
	_, err := term.Apply(numbered(0, 1))
	if errors.Is(err, ErrNotLeader) { // on a busy machine, the lease ran out first
		return
	}
	require.ErrorIs(t, err, ErrOutcomeUnknown)

	// Only the old leader has the entry, so only it can be elected.
	g.requireHolds(g.start(follower.config.Dir), 1)
}

func TestALaggingFollowerCatchesUpBySnapshot(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	g.form(3)
	g.send(0, 5, 100)
	lagging := g.follower()
	g.stop(lagging)
	left := lagging.dir.snapshots.Newest().Index
	g.send(5, 100, 10_000)
	for n := range g.running {
		require.Eventually(t, func() bool {
			first, err := n.dir.log.FirstIndex()
			return err == nil && first > left+20
		}, waitLimit, poll, "the log that the follower needs is trimmed")
	}

	lagging = g.start(lagging.config.Dir)
	g.requireHolds(lagging, 100)
	g.send(100, 110, 100)
	g.requireHolds(lagging, 110)
	g.stop(lagging)
	g.requireHolds(g.start(lagging.config.Dir), 110)
}

func TestAQuietNodeTakesASnapshotBeforeOneIsDue(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	n := g.form(1)[0]
	g.send(0, 1, 4000) // over an eighth of the interval, and under the half that it may shrink to
	sent := n.State().View().Progress().AppliedIndex
	require.Eventually(t, func() bool { return n.dir.snapshots.Newest().Index >= sent }, waitLimit, poll)
}

func TestANodeAnswersOnlyForItself(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	ours, theirs, wiped := g.form(1)[0], g.form(1)[0], g.start(t.TempDir())

	_, err := ours.Dial(t.Context(), serviceRaft, Member{ID: "predecessor", Address: wiped.Listener(ServiceProbe).Addr().String()})
	assert.ErrorContains(t, err, "not predecessor")
	assert.Empty(t, wiped.ClusterID())

	_, err = ours.Dial(t.Context(), serviceRaft, Member{ID: theirs.ID()})
	assert.ErrorContains(t, err, "this node is in cluster")
}

func TestANodeNeverStartsAsIfEmpty(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	n := g.form(1)[0]
	dir := n.config.Dir
	g.send(0, 30, 10_000)
	require.Eventually(t, func() bool {
		first, err := n.dir.log.FirstIndex()
		return err == nil && first > 1
	}, waitLimit, poll)
	g.stop(n)

	manifests, err := filepath.Glob(filepath.Join(dir, snapshotsDir, "*", "manifest.json"))
	require.NoError(t, err)
	require.Len(t, manifests, 1)
	for _, name := range []string{filepath.Join(dir, formatFile), filepath.Join(dir, logFile), filepath.Join(dir, logFile+"-log"), manifests[0], filepath.Dir(manifests[0])} {
		away := filepath.Join(t.TempDir(), "away")
		require.NoError(t, os.Rename(name, away))
		_, err := Open(g.config(dir))
		assert.ErrorContains(t, err, strings.TrimSuffix(name, "/"+filepath.Base(filepath.Dir(manifests[0]))))
		assert.ErrorAs(t, err, new(*UnusableError))
		require.NoError(t, os.Rename(away, name))
	}

	n = g.start(dir)
	g.requireHolds(n, 30)
	_, err = Open(g.config(dir))
	assert.ErrorContains(t, err, "another tminus may be using")
	g.stop(n)

	require.NoError(t, os.WriteFile(filepath.Join(dir, formatFile), []byte("tminus data directory, format 3\n"), 0o600))
	_, err = Open(g.config(dir))
	assert.ErrorContains(t, err, "a newer release")
	assert.NotErrorAs(t, err, new(*UnusableError))
}

func TestABackupRestoresOnlyIfWhole(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	n := g.form(1)[0]
	g.send(0, 20, 1000)
	stream, size, err := n.Backup()
	require.NoError(t, err)
	g.send(20, 40, 10_000) // the stream pins its files, and stops at its own end
	backup, err := io.ReadAll(stream)
	require.NoError(t, errors.Join(err, stream.Close()))
	require.Len(t, backup, int(size))
	g.stop(n)

	dir := t.TempDir()
	for _, at := range []int{0, 100, len(backup) / 2, len(backup) - 1} {
		flipped := bytes.Clone(backup)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{flipped, backup[:at]} {
			_, err := Restore(dir, bytes.NewReader(damaged))
			require.Error(t, err, "damage at byte %d", at)
		}
	}
	summary, err := Restore(dir, bytes.NewReader(backup))
	require.NoError(t, err)
	assert.NotEqual(t, n.ClusterID(), summary.ClusterID)
	_, err = Restore(dir, bytes.NewReader(backup))
	assert.ErrorContains(t, err, "not empty")

	restored := g.start(dir)
	g.requireHolds(restored, 20)
	g.send(20, 25, 1)
	g.requireHolds(restored, 25)
}
