package forward

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

const waitLimit = 30 * time.Second

// arrival is a request that has reached a leader, which the test answers.
type arrival struct {
	core.Request
	done     func(error)
	notifier core.Notifier
}

// testNode is a forwarder on loopback, over a core that passes requests to the test.
type testNode struct {
	*Forwarder
	member   raftnode.Member
	arrivals chan arrival
	dials    atomic.Int32
	stop     func()
}

type testLink struct {
	node     *testNode
	notifier core.Notifier
}

func (n *testNode) Open(_ core.Hello, notifier core.Notifier) (core.Link, error) {
	return testLink{n, notifier}, nil
}

func (*testNode) ClaimsAfter(claims core.Claims, _ core.Request) core.Claims { return claims }

func (l testLink) Handle(r core.Request, done func(error)) {
	l.node.arrivals <- arrival{r, done, l.notifier}
}
func (testLink) Done() <-chan struct{} { return nil }
func (testLink) Close()                {}

// testCluster says who leads each broker name.
type testCluster struct {
	t       *testing.T
	mu      sync.Mutex
	leaders map[string]raftnode.Member
	changed chan struct{}
}

func newCluster(t *testing.T) *testCluster {
	return &testCluster{t: t, leaders: map[string]raftnode.Member{}, changed: make(chan struct{})}
}

func (c *testCluster) elect(broker string, n *testNode) *testNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leaders[broker] = n.member
	close(c.changed)
	c.changed = make(chan struct{})
	return n
}

func (c *testCluster) leader(broker string) (raftnode.Member, bool, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	leader, known := c.leaders[broker]
	return leader, known, c.changed
}

func (c *testCluster) start() *testNode {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.t, err)
	address := listener.Addr().String()
	n := &testNode{member: raftnode.Member{ID: address, Address: address}, arrivals: make(chan arrival, 1000)}
	n.Forwarder = New(Config{
		Core: n, NodeID: address, Leader: c.leader, Logger: zap.NewNop(),
		Measure: func(metrics.Kind) metrics.Ticket { return metrics.Ticket{} },
		Dial: func(ctx context.Context, to raftnode.Member) (net.Conn, error) {
			n.dials.Add(1)
			return new(net.Dialer).DialContext(ctx, "tcp", to.Address)
		},
	})
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { n.Serve(ctx, listener) })
	n.stop = func() {
		cancel()
		serving.Wait()
	}
	c.t.Cleanup(n.stop)
	return n
}

type testClient struct {
	*Session
	notices chan core.Notice
}

func (n *testNode) connect(t *testing.T, broker string) *testClient {
	c := &testClient{notices: make(chan core.Notice, 1)}
	c.Session = n.Forwarder.Open(t.Context(), broker, netip.AddrPort{}, c)
	t.Cleanup(c.Close)
	return c
}

func (c *testClient) Notify(notice core.Notice) error {
	c.notices <- notice
	return nil
}

func (*testClient) Subscriptions(_ context.Context, m core.Membership) ([]core.Subscription, error) {
	return []core.Subscription{{Topic: "of " + m.Group}}, nil
}

func (*testClient) WaitWritable(context.Context) error { return nil }

func (c *testClient) begin(r core.Request) <-chan error {
	outcome := make(chan error, 1)
	c.Handle(r, func(err error) { outcome <- err })
	return outcome
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(waitLimit):
		require.FailNow(t, "nothing came")
	}
	return value
}

var patient = core.Envelope{LeaderWait: waitLimit}

func send(body string) *core.Call[core.SendRequest, core.SendReply] {
	return core.Send.New(patient, core.SendRequest{Body: []byte(body)})
}

func bodyOf(a arrival) string {
	return string(a.Request.(*core.Call[core.SendRequest, core.SendReply]).Argument.Body)
}

func TestARequestAndItsReplyCrossARelayUnchanged(t *testing.T) {
	c := newCluster(t)
	leader, client := c.elect("a", c.start()), c.start().connect(t, "a")
	body := []byte("\xff\x00")
	sent := core.Send.New(core.Envelope{Signature: transport.Signature{User: "u", MAC: []byte("m"), Text: []byte("t"), Body: body}},
		core.SendRequest{Properties: "not UTF-8: \xff", Body: body, MaxReconsumeTimes: new(int32(0))})
	outcome := client.begin(sent)

	a := receive(t, leader.arrivals)
	got := a.Request.(*core.Call[core.SendRequest, core.SendReply])
	assert.Equal(t, sent.Argument, got.Argument)
	assert.Equal(t, sent.Envelope().Signature, got.Envelope().Signature)
	got.Reply = core.SendReply{OffsetIDs: []string{}, Due: time.Unix(1, 1).UTC(), Replaced: new(int32(0))}
	a.done(nil)
	require.NoError(t, receive(t, outcome))
	assert.Equal(t, got.Reply, sent.Reply)

	require.NoError(t, a.notifier.Notify(core.Notice{MembersChanged: "g"}))
	assert.Equal(t, core.Notice{MembersChanged: "g"}, receive(t, client.notices))
	subscriptions, err := a.notifier.Subscriptions(t.Context(), core.Membership{Group: "g"})
	require.NoError(t, err)
	assert.Equal(t, []core.Subscription{{Topic: "of g"}}, subscriptions)

	outcome, refusal := client.begin(send("x")), transport.Errorf(transport.ReplyNoTopic, "no such topic")
	receive(t, leader.arrivals).done(refusal)
	assert.Equal(t, refusal, receive(t, outcome))
}

func TestSessionsShareOneRelayToEachRaftGroup(t *testing.T) {
	c := newCluster(t)
	leaders, follower := map[string]*testNode{"a": c.elect("a", c.start()), "b": c.elect("b", c.start())}, c.start()
	for range 100 {
		for broker, leader := range leaders {
			outcome := follower.connect(t, broker).begin(send(broker))
			a := receive(t, leader.arrivals)
			assert.Equal(t, broker, bodyOf(a))
			a.done(nil)
			require.NoError(t, receive(t, outcome))
		}
	}
	assert.EqualValues(t, 2, follower.dials.Load())
}

func TestWhatALeaderHandsBackReachesTheNextInOrder(t *testing.T) {
	c := newCluster(t)
	old, client := c.elect("a", c.start()), c.start().connect(t, "a")
	bodies := []string{"1", "2", "3"}
	var arrivals []arrival
	for _, body := range bodies {
		client.begin(send(body))
		arrivals = append(arrivals, receive(t, old.arrivals))
	}
	next := c.elect("a", c.start())
	for _, i := range []int{2, 0, 1} {
		arrivals[i].done(core.ErrNotLeader)
	}
	for _, body := range bodies {
		a := receive(t, next.arrivals)
		assert.Equal(t, body, bodyOf(a))
		a.done(nil)
	}
}

func TestALostLeaderEndsEachRequestByItsClass(t *testing.T) {
	c := newCluster(t)
	lost, client := c.elect("a", c.start()), c.start().connect(t, "a")
	pull := core.Pull.New(patient, core.PullRequest{Offset: 7})
	change, poll, repeatable := client.begin(send("x")), client.begin(pull), client.begin(core.GetTopic.New(patient, "t"))
	for range 3 {
		receive(t, lost.arrivals)
	}
	lost.stop()
	assert.Equal(t, core.ErrOutcomeUnknown, receive(t, change))
	require.NoError(t, receive(t, poll))
	assert.Equal(t, core.PullReply{Outcome: core.PullNothingNew, Next: 7, Max: 7}, pull.Reply)

	a := receive(t, c.elect("a", c.start()).arrivals)
	assert.Equal(t, "get topic", a.Spec().Name)
	a.done(nil)
	assert.NoError(t, receive(t, repeatable))
}

func TestWhatALostLeaderMayHaveDoneIsNeverRefused(t *testing.T) {
	stale := transport.Errorf(transport.ReplyStaleReceipt, "stale")
	for name, test := range map[string]struct {
		next func(*testCluster)
		want error
	}{
		"the next leader does it":    {func(c *testCluster) { receive(c.t, c.elect("a", c.start()).arrivals).done(nil) }, nil},
		"the next leader refuses it": {func(c *testCluster) { receive(c.t, c.elect("a", c.start()).arrivals).done(stale) }, core.ErrOutcomeUnknown},
		"no leader follows":          {nil, core.ErrOutcomeUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			envelope := patient
			if test.next == nil {
				envelope.LeaderWait = time.Second
			}
			lost := c.elect("a", c.start())
			outcome := c.start().connect(t, "a").begin(core.ChangeInvisibility.New(envelope, core.InvisibilityRequest{}))
			receive(t, lost.arrivals)
			lost.stop()
			if test.next != nil {
				test.next(c)
			}
			assert.Equal(t, test.want, receive(t, outcome))
		})
	}
}

func TestARequestWaitsOnlySoLongForALeader(t *testing.T) {
	c := newCluster(t)
	n := c.start()
	client := n.connect(t, "a")
	held := client.begin(send("held"))
	assert.Equal(t, ErrNoLeader, receive(t, client.begin(core.Send.New(core.Envelope{LeaderWait: time.Millisecond}, core.SendRequest{}))))

	a := receive(t, c.elect("a", n).arrivals)
	assert.Equal(t, "held", bodyOf(a))
	a.done(nil)
	assert.NoError(t, receive(t, held))
	assert.Zero(t, n.dials.Load(), "a node that leads needs no relay")
}

func TestAReceiveAsksTheNextLeaderForWhatALostOneHandedOut(t *testing.T) {
	c := newCluster(t)
	lost, client := c.elect("a", c.start()), c.start().connect(t, "a")
	named := client.begin(core.Receive.New(patient, core.ReceiveRequest{AttemptID: "x", HoldMillis: 20_000}))
	unnamed := client.begin(core.Receive.New(patient, core.ReceiveRequest{}))
	for range 2 {
		receive(t, lost.arrivals)
	}
	lost.stop()
	require.NoError(t, receive(t, unnamed))

	a := receive(t, c.elect("a", c.start()).arrivals)
	assert.Equal(t, core.ReceiveRequest{AttemptID: "x"}, a.Request.(*core.Call[core.ReceiveRequest, core.ReceiveReply]).Argument)
	a.done(nil)
	require.NoError(t, receive(t, named))
}
