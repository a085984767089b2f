package forward

import (
	"context"
	"errors"
	"net/netip"
	"sync"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// CallerConfig describes a [Caller].
type CallerConfig struct {
	Address  netip.AddrPort
	Envelope core.Envelope                // of each request
	Cluster  func() transport.ClusterInfo // as this node knows it
}

// Caller asks any of a cluster's Raft groups on behalf of one client, which joins no
// group and gets no notices. It is safe for concurrent use.
type Caller struct {
	forwarder *Forwarder
	ctx       context.Context
	config    CallerConfig

	mu       sync.Mutex
	sessions map[string]*Session // by broker name
}

// NewCaller returns a caller. It opens sessions as it needs them, and closes them when ctx ends.
func (f *Forwarder) NewCaller(ctx context.Context, config CallerConfig) *Caller {
	return &Caller{forwarder: f, ctx: ctx, config: config, sessions: make(map[string]*Session)}
}

func (c *Caller) session(broker string) *Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.sessions[broker]
	if s == nil {
		s = c.forwarder.Open(c.ctx, broker, c.config.Address, noNotifier{})
		c.sessions[broker] = s
		context.AfterFunc(c.ctx, s.Close)
	}
	return s
}

// AllBrokers is a [fanout.Brokers].
func (c *Caller) AllBrokers(context.Context) (fanout.BrokerList, error) {
	return fanout.BrokersOf(c.config.Cluster()), nil
}

// BrokersWithMessages is a [fanout.Brokers] that leaves out those that are waiting.
func (c *Caller) BrokersWithMessages(context.Context) (fanout.BrokerList, error) {
	return fanout.BrokersOf(c.config.Cluster()).InService(), nil
}

// Ask returns the attempt at an operation that package fanout makes at each Raft group.
func Ask[A, R any](c *Caller, op *core.Operation[A, R], argument A) fanout.Ask[R] {
	class := op.New(c.config.Envelope, argument).Spec().Class
	isChange := class == core.Change || class == core.Idempotent
	return func(ctx context.Context, broker string) (R, error) {
		reply, err := Call(ctx, c.session(broker), op, c.config.Envelope, argument)
		if isChange && outcome.IsAmbiguousCode(transport.CodeOf(err)) {
			err = outcome.MarkAmbiguous(err)
		}
		return reply, outcome.WithCause(err)
	}
}

// FanOut has every Raft group that may hold messages carry out an operation that changes
// nothing. It returns what [fanout.Call.Run] does.
func FanOut[A, R any](ctx context.Context, c *Caller, op *core.Operation[A, R], argument A) ([]merge.Answer[R], error) {
	return fanout.Call[R]{Brokers: c.BrokersWithMessages, Ask: Ask(c, op, argument)}.Run(ctx)
}

// noNotifier is the way back to a client that takes only replies.
type noNotifier struct{}

func (noNotifier) Notify(core.Notice) error           { return errors.ErrUnsupported }
func (noNotifier) WaitWritable(context.Context) error { return nil }

func (noNotifier) Subscriptions(context.Context, core.Membership) ([]core.Subscription, error) {
	return nil, errors.ErrUnsupported
}
