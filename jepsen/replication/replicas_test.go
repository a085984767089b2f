package replication

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestNodesFormOneGroupInAnyOrder(t *testing.T) {
	t.Parallel()
	// Only the first node of the list may found the group, so its turn is what matters.
	for _, order := range [][]int{{0, 1, 2}, {2, 0, 1}, {1, 2, 0}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) {
			c := rig.Prepare(t, rig.Options{})
			for started, i := range order {
				require.NoError(t, c.Nodes[i].Start())
				require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
					status, err := c.Nodes[i].Status(ctx)
					require.False(t, status.Ready && started+1 < len(order), "ready before all expected nodes exist")
					return err
				}))
			}
			statuses, err := c.WaitConverged(t.Context())
			require.NoError(t, err)
			for _, s := range statuses {
				require.NotEmpty(t, s.ClusterID)
				require.Equal(t, statuses[0].ClusterID, s.ClusterID)
				require.Len(t, s.Nodes, len(order))
			}
			require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
			fill(t, c, 1)
			requireIdenticalReplicas(t, c)
		})
	}
}

func TestFollowerCatchesUpBySnapshot(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Conf: "mappedFileSizeCommitLog=65536\nsnapshotIntervalBytes=65536\nraftTrailingBytes=65536"})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	fill(t, c, 20)
	leader, err := c.Leader(t.Context())
	require.NoError(t, err)
	follower := c.Others(leader)[0]

	// When the leader trims its log is its own affair, so repeat the absence
	// until it has been too long for the log to bridge.
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		follower.Kill()
		fill(t, c, 100)
		require.NoError(t, c.Start(ctx))
		requireIdenticalReplicas(t, c)
		if !strings.Contains(follower.Log(), "caught up by snapshot") {
			return fmt.Errorf("%s caught up from the log", follower)
		}
		return nil
	}))

	// What it installed must also be enough to start from.
	require.NoError(t, follower.Restart())
	fill(t, c, 20)
	requireIdenticalReplicas(t, c)
}

// fill appends at least count undelayed messages of 4 KiB to the topic's first queue.
func fill(t *testing.T, c *rig.Cluster, count int) {
	t.Helper()
	for range count {
		body := make([]byte, 4<<10)
		_, _ = rand.Read(body) // never fails
		_, err := c.Call(t.Context(), rig.SendRequest(remoting.QueueHeader{Topic: topic}, rand.Text(), 0, body))
		require.NoError(t, err)
	}
}

func requireIdenticalReplicas(t *testing.T, c *rig.Cluster) {
	t.Helper()
	statuses, err := c.WaitConverged(t.Context())
	require.NoError(t, err)
	require.Len(t, statuses, len(c.Nodes))
	want, err := c.Nodes[0].Fingerprint()
	require.NoError(t, err)
	require.Positive(t, want.Bytes)
	require.Equal(t, statuses[0].CommitLogBytes, want.Bytes)
	for _, n := range c.Nodes[1:] {
		got, err := n.Fingerprint()
		require.NoError(t, err)
		require.Equal(t, want, got, "the commit logs of %s and %s differ", c.Nodes[0], n)
	}
}
