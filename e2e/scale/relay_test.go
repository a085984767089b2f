package scale

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func startWithOrders(t *testing.T) (cluster *rig.Cluster, leader, follower *rig.Node) {
	cluster = rig.Start(t, rig.Options{})
	require.NoError(t, cluster.CreateTopic(t.Context(), ordersQueue.Topic, 1))
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	return cluster, leader, cluster.Others(leader)[0]
}

func metric(t *testing.T, n *rig.Node, name string) float64 {
	value, err := n.Metric(t.Context(), name)
	require.NoError(t, err)
	return value
}

func TestIdleConsumersOfAFollowerShareOneConnectionToTheLeader(t *testing.T) {
	const consumers, groups = 5000, 1000
	cluster, leader, follower := startWithOrders(t)
	filesBefore := metric(t, leader, "process_open_fds")

	conns := make([]*remoting.Conn, consumers)
	var clients errgroup.Group
	clients.SetLimit(64)
	for i := range conns {
		conns[i] = dialAdmitted(t, follower)
		beat := remoting.Heartbeat{ClientID: fmt.Sprint("consumer-", i), Consumers: []remoting.Consumer{{Group: fmt.Sprint("group-", i%groups)}}}
		clients.Go(func() error {
			return rig.Until(t.Context(), func(ctx context.Context) error {
				return call(ctx, conns[i], remoting.NewRequest(remoting.RequestHeartbeat, nil, remoting.EncodeBody(beat)))
			})
		})
	}
	require.NoError(t, clients.Wait())
	filesAfter := metric(t, leader, "process_open_fds")
	t.Logf("the leader had %.0f files open, and has %.0f", filesBefore, filesAfter)
	assert.Less(t, filesAfter-filesBefore, 20.0)

	// Each is woken from a held pull.
	clients.SetLimit(-1)
	for _, conn := range conns {
		clients.Go(func() error {
			return rig.Until(t.Context(), func(ctx context.Context) error {
				return call(ctx, conn, rig.PullRequest(ordersQueue, 0, 20*time.Second))
			})
		})
	}
	_, err := cluster.Call(t.Context(), rig.SendRequest(ordersQueue, "id", 0, []byte("wake up")))
	require.NoError(t, err)
	require.NoError(t, clients.Wait())
}

func TestAClientThatStopsReadingHoldsUpNoOther(t *testing.T) {
	const bodyBytes, stalledPulls, otherPulls = 1 << 20, 1000, 100
	cluster, leader, follower := startWithOrders(t)
	_, err := cluster.Call(t.Context(), rig.SendRequest(ordersQueue, "id", 0, make([]byte, bodyBytes)))
	require.NoError(t, err)

	stalled, err := net.Dial("tcp", follower.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, stalled.Close()) })
	pull, err := rig.PullRequest(ordersQueue, 0, 20*time.Second).Encode()
	require.NoError(t, err)
	_, err = stalled.Write(bytes.Repeat(pull, stalledPulls))
	require.NoError(t, err)
	const pulled = "tminus_messages_pulled_total"
	eventually(t, func(c *assert.CollectT) { assert.Greater(c, metric(t, leader, pulled), 2.0) })

	// Together these are many times what the relay's sockets can buffer.
	other := dialAdmitted(t, follower)
	for range otherPulls {
		require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error { return call(ctx, other, rig.PullRequest(ordersQueue, 0, 0)) }))
	}
	assert.Less(t, metric(t, leader, pulled), otherPulls+50.0, "the leader has gone on reading for the client that does not")

	// That one was only paused.
	for range 50 {
		reply, err := remoting.ReadFrame(stalled)
		require.NoError(t, err)
		assert.Contains(t, []transport.Code{transport.ReplySuccess, transport.ReplyNothingNew}, reply.Code)
	}
}
