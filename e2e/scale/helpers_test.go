package scale

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const nameA, nameB = "broker-a", "broker-b"

var both = []string{nameA, nameB}

// addGroup starts broker-b beside a, and waits until each node of both lists both.
func addGroup(t *testing.T, a *rig.Cluster, options rig.Options) *rig.Cluster {
	t.Helper()
	b, err := a.NewGroup(nameB, options)
	require.NoError(t, err)
	require.NoError(t, b.EndWith(t).Start(t.Context()))
	awaitRoutes(t, transport.TemplateTopic, both, a, b)
	return b
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, rig.WaitLimit, 25*time.Millisecond)
}

func routeAt(ctx context.Context, n *rig.Node, topic string) (route transport.Route, err error) {
	reply, err := rig.Call(ctx, n.Addr(), remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: topic}, nil))
	if err == nil {
		err = reply.DecodeBody(&route)
	}
	return route, err
}

// awaitRoutes waits until every running node tells producers of exactly these broker names.
func awaitRoutes(t *testing.T, topic string, brokers []string, groups ...*rig.Cluster) {
	t.Helper()
	for _, group := range groups {
		for _, n := range group.Running() {
			eventually(t, func(c *assert.CollectT) {
				route, err := routeAt(t.Context(), n, topic)
				require.NoError(c, err)
				var writable []string
				for _, q := range route.Queues {
					if q.Perm&transport.PermWrite != 0 {
						writable = append(writable, q.Broker)
					}
				}
				assert.Equal(c, brokers, writable)
			})
		}
	}
}

// holds reports whether a group itself has a topic, whatever routes say.
func holds(ctx context.Context, group *rig.Cluster, topic string) bool {
	_, err := group.Call(ctx, remoting.NewRequest(remoting.RequestTopics, &remoting.OverviewHeader{Name: topic}, nil))
	return err == nil
}

func connect(t *testing.T, group *rig.Cluster, options ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New(group.Addrs(), append(options, client.WithLogger(slog.New(slog.DiscardHandler)))...)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func send(t *testing.T, c *client.Client, topic, body string, options ...client.SendOption) client.Receipt {
	t.Helper()
	receipt, err := c.Send(t.Context(), topic, []byte(body), options...)
	require.NoError(t, err)
	return receipt
}

// keyOn returns an order key that takes a topic's messages to a broker name. It
// finds one by sending, and cancels what it sent.
func keyOn(t *testing.T, c *client.Client, topic, broker string) client.SendOption {
	t.Helper()
	for i := range 100 {
		key := client.OrderKey(fmt.Sprint(i))
		receipt := send(t, c, topic, "probe", key, client.After(time.Hour))
		_, err := c.Cancel(t.Context(), topic, client.ByID(receipt.OffsetID))
		require.NoError(t, err)
		if receipt.Broker == broker {
			return key
		}
	}
	require.FailNow(t, "no key leads to "+broker)
	return nil
}

// briefly returns a context for a call that can only fail, and would retry for long.
func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// inbox collects the bodies that a consumer is given.
type inbox struct {
	mu     sync.Mutex
	bodies []string
}

func (i *inbox) add(body []byte) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.bodies = append(i.bodies, string(body))
}

func (i *inbox) list() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.bodies)
}

func (i *inbox) await(t *testing.T, bodies []string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) { assert.Subset(c, i.list(), bodies) })
}

// consume runs a consumer until stop, or the end of the test.
func consume(t *testing.T, c *client.Client, topic, group string, handle client.Handler, options ...client.ConsumeOption) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = c.Consume(ctx, topic, group, handle, options...) }) // what it was given is what counts
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func (i *inbox) handle(_ context.Context, m *client.Message) error {
	i.add(m.Body)
	return nil
}

// tminus runs a command against a group's nodes, and returns all that it wrote.
func tminus(t *testing.T, group *rig.Cluster, exitCode int, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.WaitLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, group.Nodes[0].Binary, args...)
	cmd.Env = append(cmd.Environ(), "TMINUS_SERVER="+group.NameServers(), "GORACE=atexit_sleep_ms=0")
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(t, err)
	}
	require.Equal(t, exitCode, cmd.ProcessState.ExitCode(), "%v:\n%s", args, output)
	return string(output)
}
