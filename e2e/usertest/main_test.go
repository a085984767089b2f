package usertest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

// levels makes retries quick, and keeps a last level that no test outlives.
const levels = "1s 1s 1s 1s 1s 1h"

var (
	shared  *rig.Cluster // three nodes
	proxied *rig.Cluster // one node, which clients reach through wire
	wire    *proxy
)

func TestMain(m *testing.M) {
	if err := runWithClusters(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithClusters(m *testing.M) (err error) {
	if shared, err = rig.New(rig.Options{Conf: "messageDelayLevel=" + levels}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shared.Close()) }()
	if proxied, err = rig.New(rig.Options{Nodes: 1}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, proxied.Close()) }()
	node := proxied.Nodes[0]
	if wire, err = newProxy(node); err != nil {
		return err
	}
	defer wire.close()

	ctx := context.Background()
	if err = errors.Join(node.Start(), shared.Start(ctx), proxied.WaitReady(ctx)); err == nil && m.Run() != 0 {
		err = errors.New("tests failed")
	}
	if err != nil {
		shared.WriteLogs(os.Stderr)
		proxied.WriteLogs(os.Stderr)
	}
	return err
}

var lastName atomic.Int32

// newName returns a name for a topic or group that no other test uses.
func newName() string { return "name" + strconv.Itoa(int(lastName.Add(1))) }

func connect(t testing.TB, servers ...string) *client.Client {
	c, err := client.New(servers, client.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// withTopic returns a client of the shared cluster, and a new topic there.
func withTopic(t *testing.T, queues int) (*client.Client, string) {
	c, topic := connect(t, shared.Addrs()...), newName()
	require.NoError(t, c.CreateTopic(t.Context(), topic, queues))
	return c, topic
}

func send(t testing.TB, c *client.Client, topic, body string, options ...client.SendOption) client.Receipt {
	t.Helper()
	receipt, err := c.Send(t.Context(), topic, []byte(body), options...)
	require.NoError(t, err)
	return receipt
}

// numbers returns the bodies from first up to but not including end.
func numbers(first, end int) (bodies []string) {
	for i := first; i < end; i++ {
		bodies = append(bodies, strconv.Itoa(i))
	}
	return bodies
}

// sendAll sends asynchronously, and waits for every receipt.
func sendAll(t *testing.T, c *client.Client, topic string, bodies []string, options ...client.SendOption) {
	t.Helper()
	var futures []*client.Future
	for _, body := range bodies {
		futures = append(futures, c.SendAsync(t.Context(), topic, []byte(body), options...))
	}
	awaitAll(t, futures)
}

func awaitAll(t testing.TB, futures []*client.Future) {
	t.Helper()
	for _, f := range futures {
		_, err := f.Wait()
		require.NoError(t, err)
	}
}

// stored returns the bodies that stand in a topic, read without the client.
func stored(t *testing.T, cluster *rig.Cluster, topic string) (bodies []string) {
	t.Helper()
	records, err := cluster.ReadTopic(t.Context(), topic)
	require.NoError(t, err)
	for _, r := range records {
		bodies = append(bodies, string(r.Body))
	}
	return bodies
}

// committed returns a group's offset in queue 0 of the shared cluster, or -1.
func committed(t *testing.T, group, topic string) int64 {
	offset, err := shared.CommittedOffset(t.Context(), group, remoting.QueueHeader{Topic: topic})
	if err != nil {
		return -1
	}
	return offset
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, rig.WaitLimit, 10*time.Millisecond, what)
}

// inbox is the messages that handlers have been given, in order.
type inbox struct {
	mu       sync.Mutex
	messages []*client.Message
}

func (in *inbox) accept(_ context.Context, m *client.Message) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.messages = append(in.messages, m)
	return nil
}

// then returns a handler that notes each message and passes it to next.
func (in *inbox) then(next client.Handler) client.Handler {
	return func(ctx context.Context, m *client.Message) error {
		return errors.Join(in.accept(ctx, m), next(ctx, m))
	}
}

func (in *inbox) all() []*client.Message {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.messages)
}

func (in *inbox) bodies() (bodies []string) {
	for _, m := range in.all() {
		bodies = append(bodies, string(m.Body))
	}
	return bodies
}

// await waits for at least count messages, and returns all that have come.
func (in *inbox) await(t *testing.T, count int) []*client.Message {
	t.Helper()
	eventually(t, fmt.Sprintf("%d messages arrive", count), func() bool { return len(in.all()) >= count })
	return in.all()
}

// consume runs a consumer until stop is called or the test ends.
func consume(t *testing.T, c *client.Client, topic, group string, handler client.Handler, options ...client.ConsumeOption) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- c.Consume(ctx, topic, group, handler, options...) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-ended)
	})
	t.Cleanup(stop)
	return stop
}

// receive consumes at least count messages, stops, and returns what came.
func receive(t *testing.T, c *client.Client, topic, group string, count int, options ...client.ConsumeOption) *inbox {
	t.Helper()
	in := new(inbox)
	defer consume(t, c, topic, group, in.accept, options...)()
	in.await(t, count)
	return in
}

// gate holds up those who wait at it, until it is opened or the test ends.
type gate struct {
	opened <-chan struct{}
	open   context.CancelFunc
}

func newGate(t *testing.T) gate {
	ctx, open := context.WithCancel(t.Context())
	return gate{ctx.Done(), open}
}
