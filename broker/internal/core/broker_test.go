package core

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/config"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/schedule"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

const waitLimit = 30 * time.Second

// testBroker is the core and the schedule over a real state. It stands in for the
// cluster, of which it is the only node, and has a log that commits at once.
type testBroker struct {
	Cluster // nil: the rest of its methods need other nodes
	Meter   // likewise

	t     testing.TB
	node  *Node
	term  *testTerm
	ahead atomic.Int64          // of the clock, in nanoseconds
	full  atomic.Pointer[error] // what CheckRoom says
}

func startBroker(t testing.TB) *testBroker {
	state, err := fsm.Open(t.TempDir(), nil, fsm.Options{Logger: zap.NewNop(), Fail: func(err error) { t.Error(err) }})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, state.Close()) })
	file, err := config.Load(config.Sources{})
	require.NoError(t, err)

	b := &testBroker{t: t}
	b.full.Store(new(error))
	b.node = New(state, b, file, auth.NewGuard(auth.Config{State: state, Peers: b, CatchUp: b.CatchUp}), b, zap.NewNop())
	b.elect()
	return b
}

// elect ends the term, and begins another.
func (b *testBroker) elect() {
	if b.term != nil {
		b.term.stop()
	}
	term := &testTerm{broker: b, proposals: make(chan func(), 1<<16)}
	term.ctx, term.end = context.WithCancel(context.Background())
	term.running.Go(func() { b.node.Lead(term) })
	go term.commit()
	b.term = term
	b.t.Cleanup(term.stop)
	require.Eventually(b.t, func() bool { return b.node.serving() != nil }, waitLimit, time.Millisecond)
}

// skip moves the clock on. A new leader's timers then see what has fallen due.
func (b *testBroker) skip(d time.Duration) {
	b.ahead.Add(int64(d))
	b.elect()
}

func (b *testBroker) Now() time.Time                      { return time.Now().Add(time.Duration(b.ahead.Load())) }
func (b *testBroker) CheckRoom() error                    { return *b.full.Load() }
func (*testBroker) CatchUp(context.Context) error         { return nil }
func (*testBroker) Disks() []schedule.Disk                { return nil }
func (*testBroker) Brokers() []transport.BrokerStatus     { return make([]transport.BrokerStatus, 1) }
func (*testBroker) MayBeLocked(command.Access) bool       { return false }
func (*testBroker) Await(context.Context) error           { return nil }
func (*testBroker) Lead(metrics.Leader) (stop func())     { return func() {} }
func (*testBroker) Accepted(int)                          {}
func (*testBroker) Pulled(int)                            {}
func (*testBroker) Rewound(string, string, string, int64) {}
func (*testBroker) BeginRead() metrics.Ticket             { return metrics.Ticket{} }

// testTerm implements [Log].
type testTerm struct {
	broker  *testBroker
	ctx     context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	loseOutcomes atomic.Bool // commands are applied, but nobody learns of it

	mu        sync.Mutex
	stopped   bool
	proposals chan func()
}

func (t *testTerm) Context() context.Context          { return t.ctx }
func (t *testTerm) End()                              { t.end() }
func (*testTerm) Host() netip.AddrPort                { return netip.MustParseAddrPort("10.0.0.1:9876") }
func (*testTerm) RemoveNode(string) error             { return errors.ErrUnsupported }
func (*testTerm) AdoptUsers(string) error             { return errors.ErrUnsupported }
func (*testTerm) AcceptClocks() error                 { return errors.ErrUnsupported }
func (t *testTerm) ProposeLazily(cmd command.Command) { t.Propose(cmd, func(command.Result, error) {}) }

func (t *testTerm) Propose(cmd command.Command, done func(command.Result, error)) {
	encoded := command.Encode(cmd)
	if !t.enqueue(func() { done(t.apply(encoded)) }) {
		done(command.Result{}, raftnode.ErrNotLeader)
	}
}

func (t *testTerm) Apply(cmd command.Command) (result command.Result, err error) {
	finished := make(chan struct{})
	t.Propose(cmd, func(r command.Result, e error) {
		result, err = r, errors.Join(e, r.Err)
		close(finished)
	})
	<-finished
	return result, err
}

func (t *testTerm) enqueue(work func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stopped {
		t.running.Add(1)
		t.proposals <- work
	}
	return !t.stopped
}

func (t *testTerm) commit() {
	for work := range t.proposals {
		work()
		t.running.Done()
	}
}

func (t *testTerm) apply(cmd command.EncodedCommand) (command.Result, error) {
	state := t.broker.node.state
	entry := command.Entry{Version: command.HighestVersion, Time: t.broker.Now(), Host: t.Host(), Commands: []command.EncodedCommand{cmd}}
	results, err := state.Apply([]fsm.Committed{{Index: state.View().Progress().AppliedIndex + 1, Data: entry.Encode()}})
	if !assert.NoError(t.broker.t, err) || t.loseOutcomes.Load() {
		return command.Result{}, raftnode.ErrOutcomeUnknown
	}
	return results[0][0], nil
}

func (t *testTerm) stop() {
	t.end()
	t.mu.Lock()
	if !t.stopped {
		close(t.proposals)
	}
	t.stopped = true
	t.mu.Unlock()
	t.running.Wait()
}

// testClient is one session.
type testClient struct {
	Link
	t         testing.TB
	signature transport.Signature
	notices   chan Notice
}

func (b *testBroker) connect() *testClient { return b.connectWith(Claims{}) }

func (b *testBroker) connectWith(claims Claims) *testClient {
	c := &testClient{t: b.t, notices: make(chan Notice, 100)}
	var err error
	c.Link, err = b.node.Open(Hello{Address: netip.MustParseAddrPort("10.0.0.2:4000"), NodeID: "n1", Claims: claims}, c)
	require.NoError(b.t, err)
	b.t.Cleanup(c.Close)
	return c
}

func (c *testClient) Notify(notice Notice) error {
	c.notices <- notice
	return nil
}

func (*testClient) Subscriptions(context.Context, Membership) ([]Subscription, error) {
	return nil, errors.ErrUnsupported
}

func (*testClient) WaitWritable(context.Context) error { return nil }

// begin makes a request, and returns a function that waits for its outcome.
func begin[A, R any](c *testClient, op *Operation[A, R], argument A) (wait func() (R, error)) {
	request, outcome := op.New(Envelope{Signature: c.signature}, argument), make(chan error, 1)
	c.Handle(request, func(err error) { outcome <- err })
	return func() (reply R, err error) {
		c.t.Helper()
		select {
		case err = <-outcome:
			return request.Reply, err
		case <-time.After(waitLimit):
			require.FailNow(c.t, "no outcome", op.spec.Name)
			return reply, nil
		}
	}
}

func do[A, R any](c *testClient, op *Operation[A, R], argument A) R {
	c.t.Helper()
	reply, err := begin(c, op, argument)()
	require.NoError(c.t, err)
	return reply
}

func refused[A, R any](c *testClient, op *Operation[A, R], argument A, code transport.Code, cause string) {
	c.t.Helper()
	_, err := begin(c, op, argument)()
	assert.ErrorContains(c.t, err, cause)
	assert.Equal(c.t, code, transport.CodeOf(err), cause)
}

var orders = Queue{Topic: "orders"}

// message takes properties as names and values.
func message(body string, properties ...string) SendRequest {
	r := SendRequest{Queue: orders, CreateQueues: 1, ProducerGroup: "shop", Body: []byte(body)}
	for i := 0; i < len(properties); i += 2 {
		r.Properties = r.Properties.With(properties[i], properties[i+1])
	}
	return r
}

// pullFrom is held until there is a message.
func pullFrom(queue Queue, offset int64) PullRequest {
	return PullRequest{Group: "billing", Queue: queue, Offset: offset, MaxMessages: 100, HoldMillis: waitLimit.Milliseconds(), HasFilter: true}
}

func recordsOf(t testing.TB, reply PullReply) []record.Record {
	records, err := record.DecodeAll(reply.Records)
	require.NoError(t, err)
	return records
}

func bodiesOf(t *testing.T, reply PullReply) (bodies []string) {
	for _, r := range recordsOf(t, reply) {
		bodies = append(bodies, string(r.Body))
	}
	return bodies
}
