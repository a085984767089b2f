package ops

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const topic = "orders"

var queue = remoting.QueueHeader{Topic: topic}

// run runs a command of tminus, and returns all that it printed.
func run(t *testing.T, args ...string) (string, error) {
	binary, err := rig.Binary()
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), binary, args...).CombinedOutput()
	return string(output), err
}

// succeed repeats a command that is safe to repeat, since a busy machine can
// cause an election at any moment.
func succeed(t *testing.T, args ...string) (output string) {
	require.NoError(t, rig.Until(t.Context(), func(context.Context) (err error) {
		if output, err = run(t, args...); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}))
	return output
}

func fail(t *testing.T, args ...string) string {
	output, err := run(t, args...)
	require.Error(t, err, output)
	return output
}

func servers(c *rig.Cluster) string { return "--server=" + strings.Join(c.Addrs(), ",") }

func connect(t *testing.T, c *rig.Cluster) *client.Client {
	connected, err := client.New(c.Addrs())
	require.NoError(t, err)
	t.Cleanup(connected.Close)
	return connected
}

func send(t *testing.T, c *client.Client, body string, options ...client.SendOption) client.Receipt {
	ctx, cancel := context.WithTimeout(t.Context(), rig.WaitLimit)
	defer cancel()
	receipt, err := c.Send(ctx, topic, []byte(body), options...)
	require.NoError(t, err)
	return receipt
}

// awaitStatus waits until a node's status is as wanted, and returns it.
func awaitStatus(t *testing.T, n *rig.Node, wanted func(transport.Status) bool) (status transport.Status) {
	t.Helper()
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) (err error) {
		if status, err = n.Status(ctx); err == nil && !wanted(status) {
			err = fmt.Errorf("%s says %+v", n, status)
		}
		return err
	}))
	return status
}

func idOf(t *testing.T, n *rig.Node) string {
	return awaitStatus(t, n, func(transport.Status) bool { return true }).NodeID
}

func warns(text string) func(transport.Status) bool {
	return func(s transport.Status) bool { return strings.Contains(strings.Join(s.Warnings, "\n"), text) }
}

// awaitMembers waits until the group is exactly these nodes, all voting.
func awaitMembers(t *testing.T, nodes ...*rig.Node) {
	t.Helper()
	var want []string
	for _, n := range nodes {
		want = append(want, idOf(t, n))
	}
	for _, n := range nodes {
		awaitStatus(t, n, func(s transport.Status) bool {
			stray := func(m transport.NodeStatus) bool {
				return m.Role == transport.RoleLearner || !slices.Contains(want, m.ID)
			}
			return s.Ready && len(s.Nodes) == len(want) && !slices.ContainsFunc(s.Nodes, stray)
		})
	}
}

// awaitBodies waits until the topic holds so many messages, and requires them to
// be exactly these.
func awaitBodies(t *testing.T, c *rig.Cluster, want []string) {
	t.Helper()
	got, err := c.AwaitBodies(t.Context(), topic, len(want))
	require.NoError(t, err)
	require.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

// underLoad sends delayed messages all through work. Every send must succeed,
// and every message must then are in the topic exactly once.
func underLoad(t *testing.T, c *rig.Cluster, work func()) {
	producer := connect(t, c)
	sent := []string{"first"}
	send(t, producer, sent[0])

	working, done := context.WithCancel(t.Context())
	var failure error
	var sender sync.WaitGroup
	defer sender.Wait()
	defer done()
	sender.Go(func() {
		for ; working.Err() == nil && failure == nil; time.Sleep(20 * time.Millisecond) {
			ctx, cancel := context.WithTimeout(t.Context(), rig.WaitLimit)
			sent = append(sent, fmt.Sprint(len(sent), strings.Repeat(".", 1000)))
			_, err := producer.Send(ctx, topic, []byte(sent[len(sent)-1]), client.Level(1))
			failure = errors.Join(failure, err)
			cancel()
		}
	})
	work()
	done()
	sender.Wait()
	require.NoError(t, failure)
	awaitBodies(t, c, sent)
}

func leaderOf(t *testing.T, c *rig.Cluster) *rig.Node {
	leader, err := c.Leader(t.Context())
	require.NoError(t, err)
	return leader
}

func dial(t *testing.T, n *rig.Node) *remoting.Conn {
	conn, err := remoting.Dial(t.Context(), n.Addr(), nil)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}
