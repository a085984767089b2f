package replication

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	storedMessages = 40

	anyTable      = "snapshots/*[0-9]/index/*.sst"
	waitsToRefill = "waiting for a healthy majority"
)

// startStored returns a cluster whose nodes each have a snapshot of some messages,
// and will take no other while they are left alone.
func startStored(t *testing.T, nodes int) *rig.Cluster {
	c := rig.Start(t, rig.Options{Nodes: nodes, Conf: "messageDelayLevel=1s 1h"})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	fill(t, c, storedMessages)
	_, err := c.WaitConverged(t.Context())
	require.NoError(t, err)
	for _, n := range c.Nodes {
		require.NoError(t, n.Stop(t.Context()))
	}
	require.NoError(t, c.Start(t.Context()))
	return c
}

func aFollower(t *testing.T, c *rig.Cluster) *rig.Node {
	leader, err := c.Leader(t.Context())
	require.NoError(t, err)
	running := c.Running()
	return running[slices.IndexFunc(running, func(n *rig.Node) bool { return n != leader })]
}

func firstFile(t *testing.T, n *rig.Node, pattern string) string {
	paths, err := filepath.Glob(filepath.Join(n.DataDir, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths[0]
}

// flipByte changes a file in place, so its hard links change too.
func flipByte(t *testing.T, path string, at func(content []byte) int) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	i := at(content)
	_, err = file.WriteAt([]byte{content[i] ^ 1}, int64(i))
	require.NoError(t, err)
	require.NoError(t, file.Close())
}

func flipMiddleByte(t *testing.T, path string) {
	flipByte(t, path, func(content []byte) int { return len(content) / 2 })
}

// flipLastByte hits a table's footer, which a node that has the table open does not
// read again.
func flipLastByte(t *testing.T, path string) {
	flipByte(t, path, func(content []byte) int { return len(content) - 1 })
}

func idOf(t *testing.T, n *rig.Node) (id string) {
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		status, err := n.Status(ctx)
		id = status.NodeID
		return err
	}))
	return id
}

func awaitLog(t *testing.T, n *rig.Node, text string) {
	t.Helper()
	require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
		if !strings.Contains(n.Log(), text) {
			return fmt.Errorf("%s has not logged %q", n, text)
		}
		return nil
	}))
}

func awaitMetric(t *testing.T, n *rig.Node, name string, least float64) {
	t.Helper()
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		value, err := n.Metric(ctx, name)
		if err == nil && value < least {
			err = fmt.Errorf("%s of %s is %v", name, n, value)
		}
		return err
	}))
}

func requireVerifies(t *testing.T, n *rig.Node) {
	t.Helper()
	require.NoError(t, n.Stop(t.Context()))
	report, err := exec.CommandContext(t.Context(), n.Binary, "verify", "--data", n.DataDir).CombinedOutput()
	require.NoError(t, err, "%s", report)
}

func requireAllStored(t *testing.T, c *rig.Cluster) {
	t.Helper()
	records, err := c.ReadTopic(t.Context(), topic)
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(records), storedMessages)
}

func requireRefilled(t *testing.T, c *rig.Cluster, n *rig.Node, oldID string) {
	t.Helper()
	awaitNewID(t, c, n, oldID)
	requireIdenticalReplicas(t, c)
	requireAllStored(t, c)
}

// awaitNewID waits until a node votes under a new id, and the old one is gone.
func awaitNewID(t *testing.T, c *rig.Cluster, n *rig.Node, oldID string) {
	t.Helper()
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		status, err := n.Status(ctx)
		if err != nil {
			return err
		}
		_, notKept := os.Stat(filepath.Join(n.DataDir, "set-aside"))
		if status.NodeID == oldID || !status.Ready || len(status.Nodes) != len(c.Nodes) || notKept == nil ||
			strings.Contains(fmt.Sprint(status.Nodes), oldID) {
			return fmt.Errorf("%s, which was %s, says %+v", n, oldID, status)
		}
		return nil
	}))
}

func TestADamagedRecordIsFetchedFromAPeer(t *testing.T) {
	t.Parallel()
	c := startStored(t, 3)
	segmentOf := func(n *rig.Node) string { return firstFile(t, n, "state/commitlog/*") }
	leader, err := c.Leader(t.Context())
	require.NoError(t, err)
	pulled, scrubbed, applied := leader, c.Others(leader)[0], c.Others(leader)[1]

	flipMiddleByte(t, segmentOf(pulled))
	requireAllStored(t, c)

	// Nothing but the scrub reads a follower's old records.
	flipByte(t, segmentOf(scrubbed), func([]byte) int { return 100 })

	// Apply reads a delayed message to release it.
	_, err = c.Call(t.Context(), rig.SendRequest(remoting.QueueHeader{Topic: topic}, "delayed", 2, []byte("read by Apply")))
	require.NoError(t, err)
	_, err = c.WaitConverged(t.Context())
	require.NoError(t, err)
	flipByte(t, segmentOf(applied), func(content []byte) int { return strings.Index(string(content), "read by Apply") })
	releasePending(t, c)

	for _, n := range c.Nodes {
		awaitMetric(t, n, "tminus_repaired_records_total", 1)
		awaitLog(t, n, "repaired a damaged record")
		assert.NotContains(t, n.Log(), "FATAL")
	}
	requireIdenticalReplicas(t, c)
}

func TestANodeIsRefilledIfApplyNeedsARecordThatItsPeersHaveDropped(t *testing.T) {
	t.Parallel()
	const twoHours, firstSegment = 18, "state/commitlog/00000000000000000000.log"
	c := rig.Start(t, rig.Options{Conf: "mappedFileSizeCommitLog=65536\nfileReservedTime=1s"})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	_, err := c.Call(t.Context(), rig.SendRequest(remoting.QueueHeader{Topic: topic}, "delayed", twoHours, []byte("read by Apply")))
	require.NoError(t, err)
	_, err = c.WaitConverged(t.Context())
	require.NoError(t, err)
	n := aFollower(t, c)
	oldID := idOf(t, n)
	require.NoError(t, n.Stop(t.Context()))
	flipMiddleByte(t, firstFile(t, n, firstSegment))

	releasePending(t, c)
	fill(t, c, 40)
	for _, peer := range c.Running() {
		require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
			if _, err := os.Stat(filepath.Join(peer.DataDir, firstSegment)); err == nil {
				return fmt.Errorf("%s still has the record", peer)
			}
			return nil
		}))
	}
	require.NoError(t, n.Start())
	awaitLog(t, n, "no peer gave a sound copy")
	awaitNewID(t, c, n, oldID)
}

func releasePending(t *testing.T, c *rig.Cluster) {
	admin, err := client.New(c.Addrs())
	require.NoError(t, err)
	defer admin.Close()
	for pending, err := range admin.ListPending(t.Context(), topic, client.PendingQuery{}) {
		require.NoError(t, err)
		_, err = admin.Move(t.Context(), topic, client.ByID(pending.ID), client.After(0))
		require.NoError(t, err)
	}
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		records, err := c.ReadTopic(ctx, topic)
		if err == nil && (len(records) == 0 || string(records[len(records)-1].Body) != "read by Apply") {
			err = errors.New("it has not been released")
		}
		return err
	}))
}

func TestDamageFoundAtStartIsRefilled(t *testing.T) {
	t.Parallel()
	c := startStored(t, 3)
	for i, file := range []string{"raft.db", "FORMAT", "snapshots/*[0-9]/index/MANIFEST*"} {
		n := c.Nodes[i] // the bootstrapper too
		oldID := idOf(t, n)
		n.Kill()
		path := firstFile(t, n, file)
		flipByte(t, path, func([]byte) int { return 20 })
		require.NoError(t, n.Start())
		requireRefilled(t, c, n, oldID)
		assert.Contains(t, n.Log(), path)
	}
}

// The first node of a cluster that grew from one has no --join. Were it simply
// emptied, it would found a second cluster.
func TestANodeWithoutAJoinListIsRefilledIntoItsOwnCluster(t *testing.T) {
	t.Parallel()
	c := startStored(t, 3)
	n := c.Nodes[0]
	oldID := idOf(t, n)
	n.Kill()
	n.Join = nil
	require.NoError(t, os.Remove(filepath.Join(n.DataDir, "raft.db")))
	require.NoError(t, n.Start())
	requireRefilled(t, c, n, oldID)
}

func TestANodeStopsOverLatentDamageOnlyIfTheOthersAreAMajority(t *testing.T) {
	t.Parallel()
	c := startStored(t, 3)
	down := aFollower(t, c)
	down.Kill()
	n := aFollower(t, c)
	oldID := idOf(t, n)
	flipLastByte(t, firstFile(t, n, anyTable))

	awaitMetric(t, n, "tminus_damaged", 1)
	awaitLog(t, n, "will be refilled as soon as")
	fill(t, c, 1)
	require.Equal(t, oldID, idOf(t, n))
	require.NotContains(t, n.Log(), "FATAL")

	require.NoError(t, down.Start())
	requireRefilled(t, c, n, oldID)
}

func TestTwoDamagedNodesOfThreeKeepTheirData(t *testing.T) {
	t.Parallel()
	c := startStored(t, 3)
	first, second := c.Nodes[0], c.Nodes[1]
	firstID, secondID := idOf(t, first), idOf(t, second)
	rig.Kill(first, second)
	for _, n := range []*rig.Node{first, second} {
		flipByte(t, filepath.Join(n.DataDir, "raft.db"), func([]byte) int { return 20 })
		require.NoError(t, n.Start())
	}
	awaitLog(t, first, waitsToRefill)
	awaitLog(t, second, waitsToRefill)

	// The second one's file comes right again, as from a disk that was remounted.
	require.NoError(t, second.Stop(t.Context()))
	assert.NoDirExists(t, filepath.Join(first.DataDir, "set-aside"))
	flipByte(t, filepath.Join(second.DataDir, "raft.db"), func([]byte) int { return 20 })
	require.NoError(t, second.Start())
	requireRefilled(t, c, first, firstID)
	assert.Equal(t, secondID, idOf(t, second))
}

func TestAClusterOfOneDiscardsNothing(t *testing.T) {
	t.Parallel()
	c := startStored(t, 1)
	n := c.Nodes[0]
	oldID := idOf(t, n)

	// It cannot serve a damaged record, but goes on with all else.
	segment := firstFile(t, n, "state/commitlog/*")
	flipMiddleByte(t, segment)
	_, err := rig.Call(t.Context(), n.Addr(), rig.PullRequest(remoting.QueueHeader{Topic: topic}, storedMessages/2-2, 0))
	require.ErrorContains(t, err, "fails its checksum")
	awaitLog(t, n, "a record cannot be served")
	flipMiddleByte(t, segment)
	fill(t, c, 1)

	n.Kill()
	log := filepath.Join(n.DataDir, "raft.db")
	flipByte(t, log, func([]byte) int { return 20 })
	require.NoError(t, n.Start())
	require.ErrorContains(t, n.Wait(t.Context()), "exit status 1")
	assert.Contains(t, n.LogTail(1), "tminus restore")

	flipByte(t, log, func([]byte) int { return 20 })
	require.NoError(t, c.Start(t.Context()))
	assert.Equal(t, oldID, idOf(t, n))
	requireAllStored(t, c)
}

func TestANewerFormatIsNotDamage(t *testing.T) {
	t.Parallel()
	c := startStored(t, 3)
	n := aFollower(t, c)
	n.Kill()
	require.NoError(t, os.WriteFile(filepath.Join(n.DataDir, "FORMAT"), []byte("tminus data directory, format 99\n"), 0o600))
	require.NoError(t, n.Start())
	require.ErrorContains(t, n.Wait(t.Context()), "exit status 1")
	assert.Contains(t, n.LogTail(1), "a newer release")
	assert.NoDirExists(t, filepath.Join(n.DataDir, "set-aside"))
}
