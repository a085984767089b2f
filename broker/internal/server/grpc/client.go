package grpc

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

const maxClientIDBytes = 255

// client is one producer or consumer, on one connection. It has a session with each
// Raft group that it has used, until it terminates, falls silent or loses the connection.
type client struct {
	conn     *connection
	id       string
	language string

	// The connection's lock guards these two.
	calls   int // under way
	silence *time.Timer

	mu        sync.Mutex                  // guards the fields below
	sessions  map[string]*forward.Session // by broker name; nil once it is dropped
	telemetry *telemetry                  // nil while it has no stream
	topics    []string                    // that it produces to
	group     string
	filters   map[string]core.Subscription // by topic
}

// acquire returns the client of an id, which the caller must release.
func (c *connection) acquire(id, language string) (*client, error) {
	if len(id) > maxClientIDBytes {
		return nil, refusalf(wire.Code_CLIENT_ID_REQUIRED, "the client id has %d bytes; the limit is %d", len(id), maxClientIDBytes)
	}
	id = cmp.Or(id, c.port.Address.String())
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil {
		return nil, forward.ErrStopping
	}
	known := c.byID[id]
	if known == nil {
		if len(c.byID) == callsPerConnection || !c.clients.TryAcquire(1) {
			return nil, refusalf(wire.Code_TOO_MANY_REQUESTS, "there are too many clients: the limits are %d on a connection and %d on a node", callsPerConnection, maxClients)
		}
		known = &client{conn: c, id: id, language: language, sessions: map[string]*forward.Session{}, filters: map[string]core.Subscription{}}
		known.silence = time.AfterFunc(silenceTimeout, known.drop)
		c.byID[id] = known
	}
	known.silence.Stop()
	known.calls++
	return known, nil
}

func (c *client) release() {
	c.conn.mu.Lock()
	defer c.conn.mu.Unlock()
	c.calls--
	if c.calls == 0 && c.conn.byID[c.id] == c {
		c.silence.Reset(silenceTimeout)
	}
}

// drop ends the client's sessions, and its polls. It says no goodbye: unless the client has
// said that it terminates, it may be about to acknowledge its messages through another node.
func (c *client) drop() {
	c.conn.mu.Lock()
	if c.conn.byID[c.id] == c {
		delete(c.conn.byID, c.id)
	}
	c.silence.Stop()
	c.conn.mu.Unlock()

	c.mu.Lock()
	sessions := c.sessions
	c.sessions = nil
	c.mu.Unlock()
	if sessions == nil {
		return
	}
	for _, session := range sessions {
		session.Detach()
	}
	c.conn.clients.Release(1)
}

func (c *connection) dropClients() {
	c.mu.Lock()
	clients := c.byID
	c.byID = nil
	c.mu.Unlock()
	var dropping sync.WaitGroup
	for _, each := range clients {
		dropping.Go(each.drop)
	}
	dropping.Wait()
}

func (c *client) session(broker string) (*forward.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.sessions == nil:
		return nil, transport.Errorf(transport.ReplyUnavailable, "the client has terminated, so nothing was done")
	case c.sessions[broker] != nil:
	case slices.ContainsFunc(c.conn.Brokers(), func(b transport.BrokerStatus) bool { return b.Name == broker }):
		c.sessions[broker] = c.conn.Forwarder.Open(c.conn.ctx, broker, c.conn.port.Address, notifier{c, broker})
	default:
		return nil, multigroup.ErrNoBroker
	}
	return c.sessions[broker], nil
}

// subscribe notes what the client consumes, from whichever call shows it.
func (c *client) subscribe(group string, subscriptions ...core.Subscription) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.group = cmp.Or(group, c.group)
	for _, s := range subscriptions {
		if _, known := c.filters[s.Topic]; known || len(c.filters) < maxTopicsPerClient {
			c.filters[s.Topic] = s
		}
	}
}

// maxTopicsPerClient is the core's limit on the groups of a session.
const maxTopicsPerClient = 1000

// heartbeat describes the client to a leader. It is a producer that can be asked about
// transactions only while it has a stream.
func (c *client) heartbeat() core.HeartbeatRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	beat := core.HeartbeatRequest{ClientID: c.id, Library: core.Library{Language: c.language}}
	if c.group != "" {
		beat.Consumers = []core.Consumer{{
			Group: c.group, Type: transport.ConsumePop, Model: transport.ModelClustering, From: transport.FromLastOffset,
			Subscriptions: slices.Collect(maps.Values(c.filters)),
		}}
	}
	if c.telemetry != nil {
		for _, topic := range c.topics {
			beat.ProducerGroups = append(beat.ProducerGroups, producerGroupOf(topic))
		}
	}
	return beat
}
