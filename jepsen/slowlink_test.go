package jepsen

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

var linkQueue = remoting.QueueHeader{Topic: "orders"}

// linkedCluster is three nodes, each on a host of its own.
type linkedCluster struct {
	*rig.Cluster
	t     *testing.T
	hosts map[*rig.Node]*sandbox.Host
}

func startLinked(t *testing.T) linkedCluster {
	sandbox.Require(t)
	dir := t.TempDir()
	network, err := sandbox.NewNetwork()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, network.Close()) })
	c := linkedCluster{t: t, hosts: make(map[*rig.Node]*sandbox.Host)}
	c.Cluster = rig.Start(t, rig.Options{Customize: func(n *rig.Node) {
		host, err := network.AddHost(filepath.Join(dir, n.Name))
		require.NoError(t, err)
		n.Host, n.Wrapper, c.hosts[n] = host.IP, host.Command(), host
	}})
	require.NoError(t, c.CreateTopic(t.Context(), linkQueue.Topic, 1))
	return c
}

// send stores a message through one node, and repeats it until it is acknowledged.
func (c linkedCluster) send(through *rig.Node, key string, bodyBytes int) {
	c.t.Helper()
	require.NoError(c.t, rig.Until(c.t.Context(), func(ctx context.Context) error {
		_, err := rig.Call(ctx, through.Addr(), rig.SendRequest(linkQueue, key, 0, make([]byte, bodyBytes)))
		return err
	}))
}

func (c linkedCluster) readyz(n *rig.Node) int {
	response, err := http.Get(n.URL("/readyz"))
	require.NoError(c.t, err)
	require.NoError(c.t, response.Body.Close())
	return response.StatusCode
}

// awaitLeader waits until whichever node leads has a status as wanted.
func (c linkedCluster) awaitLeader(wanted func(s transport.Status, warnings string) bool) (leader *rig.Node) {
	c.t.Helper()
	require.NoError(c.t, rig.Until(c.t.Context(), func(ctx context.Context) error {
		var seen []transport.Status
		for _, leader = range c.Running() {
			s, err := leader.Status(ctx)
			if err == nil && s.LeaderID == s.NodeID && wanted(s, strings.Join(s.Warnings, "\n")) {
				return nil
			}
			seen = append(seen, s)
		}
		return fmt.Errorf("the nodes say %+v", seen)
	}))
	return leader
}

// The link needs 10 s for the three messages, which is more than any one timeout,
// and its queue is longer than an election timeout.
func TestAFollowerOnASlowLinkMakesAMajority(t *testing.T) {
	t.Parallel()
	c := startLinked(t)
	leader, err := c.Leader(t.Context())
	require.NoError(t, err)
	slow, fast := c.Others(leader)[0], c.Others(leader)[1]
	require.NoError(t, c.hosts[slow].Throttle(10_000_000, 2*time.Second))
	for i := range 3 {
		c.send(leader, fmt.Sprint("large", i), 4<<20-1024)
	}
	fast.Kill()
	c.send(leader, "small", 1)

	// One entry alone now takes longer than a timeout.
	require.NoError(t, c.hosts[slow].Throttle(5_000_000, 2*time.Second))
	c.send(leader, "last", 4<<20-1024)
	_, err = c.WaitConverged(t.Context())
	require.NoError(t, err)
}

func TestALeaderThatCannotCommitIsNotReady(t *testing.T) {
	t.Parallel()
	c := startLinked(t)
	leader, err := c.Leader(t.Context())
	require.NoError(t, err)
	stuck := c.Others(leader)[0]
	status, err := stuck.Status(t.Context())
	require.NoError(t, err)
	filter, err := c.hosts[stuck].DropLarge(stuck.Port + 1)
	require.NoError(t, err)

	c.send(leader, "large", 100<<10)
	leader = c.awaitLeader(func(s transport.Status, warnings string) bool {
		return s.Ready && strings.Contains(warnings, "node "+status.NodeID+" has made no progress")
	})

	c.Others(leader, stuck)[0].Kill()
	c.awaitLeader(func(s transport.Status, warnings string) bool {
		return !s.Ready && strings.Contains(warnings, "cannot commit")
	})
	assert.Equal(t, http.StatusServiceUnavailable, c.readyz(leader))
	require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
		if !strings.Contains(leader.Log(), "cannot commit") {
			return fmt.Errorf("%s has not logged it", leader)
		}
		return nil
	}))

	require.NoError(t, filter.Remove())
	c.send(leader, "after", 1)
	c.awaitLeader(func(s transport.Status, warnings string) bool {
		return s.Ready && !strings.Contains(warnings, status.NodeID) && !strings.Contains(warnings, "cannot commit")
	})
}
