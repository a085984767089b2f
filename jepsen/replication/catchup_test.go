package replication

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

const mib = 1 << 20

// catchUpConf keeps so little of the Raft log that a follower which misses a few
// messages needs a snapshot.
const catchUpConf = "mappedFileSizeCommitLog=2097152\nsnapshotIntervalBytes=1048576\nraftTrailingBytes=0"

func fillMiB(t *testing.T, c *rig.Cluster, count int) {
	t.Helper()
	fillLevel(t, c, 0, count)
}

func fillLevel(t *testing.T, c *rig.Cluster, level, mebibytes int) {
	t.Helper()
	for range 4 * mebibytes {
		body := make([]byte, mib/4)
		_, _ = rand.Read(body) // never fails
		_, err := c.Call(t.Context(), rig.SendRequest(remoting.QueueHeader{Topic: topic}, rand.Text(), level, body))
		require.NoError(t, err)
	}
}

// leaveBehind stops a follower, and sends until no Raft log reaches back to it.
func leaveBehind(t *testing.T, c *rig.Cluster) (follower *rig.Node) {
	t.Helper()
	follower = aFollower(t, c)
	require.NoError(t, follower.Stop(t.Context()))
	for _, n := range c.Running() { // one that has lately sent a snapshot would keep its log
		require.NoError(t, n.Restart())
	}
	fillMiB(t, c, 4)
	for _, n := range c.Running() {
		// The log is trimmed between one snapshot and the next.
		before, err := n.Metric(t.Context(), "tminus_raft_snapshots_total")
		require.NoError(t, err)
		require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
			fillMiB(t, c, 1)
			taken, err := n.Metric(ctx, "tminus_raft_snapshots_total")
			if err == nil && taken < before+2 {
				err = fmt.Errorf("%s has taken %v snapshots", n, taken)
			}
			return err
		}))
	}
	return follower
}

var receivedLine = regexp.MustCompile(`received a snapshot.*"bytes": (\d+), "sentBytes": (\d+)`)

// firstTransfer returns the size of the first snapshot that a log tells of, and how
// much of it had to be sent.
func firstTransfer(t *testing.T, log string) (total, sent int) {
	t.Helper()
	match := receivedLine.FindStringSubmatch(log)
	require.NotNil(t, match, "it caught up from the log")
	total, _ = strconv.Atoi(match[1]) // they are digits
	sent, _ = strconv.Atoi(match[2])
	return total, sent
}

func TestAFollowerIsSentOnlyWhatItLacks(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Conf: catchUpConf})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	fillMiB(t, c, 15)
	had, err := c.WaitConverged(t.Context())
	require.NoError(t, err)
	follower := leaveBehind(t, c)

	// What it has must not be taken on trust.
	flipMiddleByte(t, firstFile(t, follower, "state/commitlog/*"))
	logBytes := len(follower.Log())
	require.NoError(t, c.Start(t.Context()))
	requireIdenticalReplicas(t, c)

	total, sent := firstTransfer(t, follower.Log()[logBytes:])
	assert.Less(t, sent, total-int(had[0].CommitLogBytes)+mib/2)
	requireVerifies(t, follower)
}

func TestAFollowerCatchesUpWithACommitLogThatHasGaps(t *testing.T) {
	t.Parallel()
	const twoHours = 18
	c := rig.Start(t, rig.Options{Conf: catchUpConf + "\nfileReservedTime=1s"})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	fillLevel(t, c, twoHours, 4)
	fillMiB(t, c, 2)
	_, err := c.WaitConverged(t.Context())
	require.NoError(t, err)
	follower := leaveBehind(t, c)
	fillLevel(t, c, twoHours, 4)

	// Retention keeps the pending messages at both ends, and drops what is between.
	for _, n := range c.Running() {
		require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
			held, err := n.Fingerprint()
			if err == nil && held.Bytes > 14*mib {
				err = fmt.Errorf("%s still has %+v", n, held)
			}
			return err
		}))
	}
	logBytes := len(follower.Log())
	require.NoError(t, c.Start(t.Context()))
	_, err = c.WaitConverged(t.Context())
	require.NoError(t, err)

	total, sent := firstTransfer(t, follower.Log()[logBytes:])
	assert.Less(t, sent, total-3*mib)
	assert.FileExists(t, filepath.Join(follower.DataDir, "state/commitlog/00000000000000000000.log"))
	requireVerifies(t, follower)
}

func TestABrokenTransferGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Conf: catchUpConf})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	fillMiB(t, c, 24)
	follower := aFollower(t, c)

	// A transfer is quick on loopback, so one that is not caught in the act is repeated.
	var arrived int
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		oldID := idOf(t, follower)
		require.NoError(t, follower.Wipe())
		logBytes := len(follower.Log())
		require.NoError(t, follower.Start())
		require.NoError(t, rig.Until(ctx, func(context.Context) error {
			if incomingBytes(follower) < 4*mib && !receivedLine.MatchString(follower.Log()[logBytes:]) {
				return errors.New("the transfer has not got far")
			}
			return nil
		}))
		follower.Kill()
		if arrived = incomingBytes(follower); arrived < 4*mib {
			require.NoError(t, follower.Start())
			requireRefilled(t, c, follower, oldID)
			return errors.New("the transfer had ended")
		}
		return nil
	}))

	// The rest comes from another snapshot.
	fillMiB(t, c, 2)
	logBytes := len(follower.Log())
	require.NoError(t, c.Start(t.Context()))
	requireIdenticalReplicas(t, c)
	total, sent := firstTransfer(t, follower.Log()[logBytes:])
	assert.LessOrEqual(t, sent, total-arrived)
	assert.Zero(t, incomingBytes(follower))
	requireVerifies(t, follower)
}

func incomingBytes(n *rig.Node) (total int) {
	paths, _ := filepath.Glob(filepath.Join(n.DataDir, "snapshots/*.incoming/commitlog/*")) // fails only on a bad pattern
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			total += int(info.Size())
		}
	}
	return total
}

func TestALeadersDamagedRecordIsNotPassedOn(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Conf: catchUpConf})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	fillMiB(t, c, 5)
	follower := aFollower(t, c)
	require.NoError(t, follower.Wipe())
	leader, err := c.Leader(t.Context())
	require.NoError(t, err)
	flipMiddleByte(t, firstFile(t, leader, "state/commitlog/*"))

	require.NoError(t, c.Start(t.Context()))
	_, err = c.WaitConverged(t.Context())
	require.NoError(t, err)
	requireVerifies(t, follower)
	assert.True(t, leader.Running())
}
