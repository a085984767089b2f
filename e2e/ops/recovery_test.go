package ops

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// fill stores one of each thing that must survive, and returns the check.
func fill(t *testing.T, c *rig.Cluster) (requireWhole func(*rig.Cluster)) {
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	producer := connect(t, c)
	send(t, producer, "plain")
	send(t, producer, "soon", client.After(3*time.Second))
	due := send(t, producer, "far off", client.Level(18)).Due
	commit := &remoting.CommitOffsetHeader{QueueHeader: queue, Group: "billing", Offset: 1}
	_, err := c.Call(t.Context(), remoting.NewRequest(remoting.RequestCommitOffset, commit, nil))
	require.NoError(t, err)

	return func(c *rig.Cluster) {
		awaitMembers(t, c.Nodes...)
		send(t, connect(t, c), "new")
		awaitBodies(t, c, []string{"plain", "soon", "new"})
		offset, err := c.CommittedOffset(t.Context(), "billing", queue)
		require.NoError(t, err)
		assert.EqualValues(t, 1, offset)
		for _, n := range c.Nodes {
			awaitStatus(t, n, func(s transport.Status) bool {
				return s.Levels[17].Pending == 1 && s.Levels[17].NextDue.UnixMilli() == due.UnixMilli()
			})
		}
	}
}

func TestABackupOfALiveClusterMakesANewOne(t *testing.T) {
	t.Parallel()
	old := rig.Start(t, rig.Options{})
	requireWhole := fill(t, old)
	backup := filepath.Join(t.TempDir(), "backup")
	succeed(t, "backup", "--server", old.Others(leaderOf(t, old))[0].Addr(), backup)
	old.Kill()

	saved, err := os.ReadFile(backup)
	require.NoError(t, err)
	assert.Contains(t, fail(t, "backup", servers(old), backup), "no node gave a backup")
	kept, err := os.ReadFile(backup)
	require.NoError(t, err)
	assert.Equal(t, saved, kept)

	c := rig.Prepare(t, rig.Options{})
	assert.Contains(t, fail(t, "restore", "--data", c.Nodes[1].DataDir, c.Nodes[1].ConfPath), "not a whole tminus snapshot")
	succeed(t, "restore", "--data", c.Nodes[1].DataDir, backup)
	require.NoError(t, c.Start(t.Context()))
	succeed(t, "resume", servers(c))
	requireWhole(c)
}

func TestTheWayBackFromALostMajority(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	requireWhole := fill(t, c)
	_, err := c.WaitCaughtUp(t.Context())
	require.NoError(t, err)
	survivor, straggler := c.Nodes[1], c.Nodes[2]
	assert.Contains(t, fail(t, "recover", "--data", survivor.DataDir, "--majority-lost"), "another tminus")
	c.Kill()
	require.NoError(t, c.Nodes[0].Wipe())

	assert.Contains(t, succeed(t, "verify", "--data", survivor.DataDir), "is sound")
	assert.Contains(t, fail(t, "recover", "--data", survivor.DataDir), "--majority-lost")
	succeed(t, "recover", "--data", survivor.DataDir, "--majority-lost")
	require.NoError(t, survivor.Start())

	// A member of the old cluster that turns up after all is kept out.
	require.NoError(t, straggler.Start())
	awaitStatus(t, straggler, warns("another cluster"))
	require.NoError(t, straggler.Wipe())
	require.NoError(t, c.Start(t.Context()))
	requireWhole(c)
}

func TestVerifyNamesADamagedSegment(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Nodes: 1})
	n := c.Nodes[0]
	send(t, connect(t, c), "body")
	require.NoError(t, n.Stop(t.Context()))
	succeed(t, "verify", "--data", n.DataDir)

	const name = "00000000000000000000.log"
	segment := filepath.Join(n.DataDir, "state", "commitlog", name)
	content, err := os.ReadFile(segment)
	require.NoError(t, err)
	content[len(content)/2] ^= 1
	require.NoError(t, os.WriteFile(segment, content, 0o600))
	assert.Contains(t, fail(t, "verify", "--data", n.DataDir), name)
	assert.Contains(t, fail(t, "verify", "--data", t.TempDir()), "not a tminus data directory")
}
