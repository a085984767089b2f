package ops

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// trimEagerly makes a node that joins catch up by snapshot.
const trimEagerly = "snapshotIntervalBytes=20000\nraftTrailingBytes=0\n"

func TestNodesAreReplacedAddedAndRemovedUnderLoad(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Conf: trimEagerly})
	underLoad(t, c, func() {
		bootstrapper := c.Nodes[0] // the one node that could bootstrap a second cluster
		before := awaitStatus(t, bootstrapper, func(s transport.Status) bool { return s.Ready })
		require.NoError(t, bootstrapper.Wipe())
		require.NoError(t, bootstrapper.Start())
		awaitMembers(t, c.Nodes...)
		after := awaitStatus(t, bootstrapper, func(s transport.Status) bool { return s.Ready })
		assert.NotEqual(t, before.NodeID, after.NodeID)
		assert.Equal(t, before.ClusterID, after.ClusterID)

		added, err := c.Add()
		require.NoError(t, err)
		require.NoError(t, added.Start())
		awaitMembers(t, c.Nodes...)

		leader := leaderOf(t, c)
		succeed(t, "node", "remove", servers(c), idOf(t, leader))
		awaitMembers(t, c.Others(leader)...)
		awaitStatus(t, leader, warns("has been removed"))
		require.NoError(t, leader.Stop(t.Context()))
	})
}

func TestNothingIsRemovedOrDrainedAtTheCostOfQuorum(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	dead, deadID := c.Nodes[2], idOf(t, c.Nodes[2])
	dead.Kill()
	for _, n := range c.Running() {
		awaitStatus(t, n, func(s transport.Status) bool {
			return s.Ready && slices.ContainsFunc(s.Nodes, func(m transport.NodeStatus) bool { return !m.Reachable })
		})
	}

	assert.Contains(t, fail(t, "node", "remove", servers(c), idOf(t, c.Nodes[1])), "majority")
	assert.Contains(t, fail(t, "drain", c.Nodes[1].Addr()), "no majority")
	succeed(t, "node", "remove", servers(c), deadID)
	awaitMembers(t, c.Running()...)
}

func TestANodeOfAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	ours, theirs := rig.Start(t, rig.Options{Nodes: 1}), rig.Start(t, rig.Options{Nodes: 1})
	stranger := theirs.Nodes[0]
	stranger.Join = append(ours.Addrs(), stranger.Addr())
	require.NoError(t, stranger.Restart())

	awaitStatus(t, ours.Nodes[0], warns("another cluster"))
	awaitStatus(t, stranger, warns("another cluster"))
	awaitMembers(t, ours.Nodes[0])
	awaitMembers(t, stranger)
}

func TestAClusterServesOnlyOnceItHasTheVotersItExpects(t *testing.T) {
	t.Parallel()
	c := rig.Prepare(t, rig.Options{Nodes: 2})
	for _, n := range c.Nodes {
		n.Expect = 3
		require.NoError(t, n.Start())
	}
	awaitStatus(t, c.Nodes[0], warns("waiting for 3 voters (--expect) before serving; there are 2"))
	reply, _ := rig.Call(t.Context(), c.Nodes[0].Addr(), rig.SendRequest(queue, "id", 0, []byte("too soon")))
	require.NotNil(t, reply)
	assert.Equal(t, transport.ReplyUnavailable, reply.Code)

	third, err := c.Add()
	require.NoError(t, err)
	require.NoError(t, third.Start())
	send(t, connect(t, c), "in time")
	awaitBodies(t, c, []string{"in time"})
}
