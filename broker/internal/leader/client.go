package leader

import (
	"context"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/transport/remoting"
)

// Membership is one client id in one consumer group.
type Membership struct {
	Group    string `json:"group"`
	ClientID string `json:"clientId"`
}

// Hello introduces a client's connection to a leader.
type Hello struct {
	Address netip.AddrPort `json:"address"`
	NodeID  string         `json:"nodeId"` // the node that it is connected to

	// Locked says that that node lets no stranger in, so the leader must not either,
	// even if it was started without the admin's secret and has no users.
	Locked bool `json:"locked"`

	Claims
}

// Claims are what a connection's last heartbeat said that it is.
type Claims struct {
	Memberships    []Membership     `json:"memberships"`
	ProducerGroups []string         `json:"producerGroups"`
	Library        remoting.Library `json:"library"`
	User           string           `json:"user"` // who signed it, if that was checked
}

// ClaimsOf returns a heartbeat's claims.
func ClaimsOf(beat remoting.Heartbeat) (claims Claims) {
	claims.Library = beat.Library
	for _, consumer := range beat.Consumers {
		claims.Memberships = append(claims.Memberships, Membership{consumer.Group, beat.ClientID})
	}
	for _, producer := range beat.Producers {
		claims.ProducerGroups = append(claims.ProducerGroups, producer.Group)
	}
	return claims
}

// Without returns the claims that are left after a client has unregistered.
func (c Claims) Without(h remoting.UnregisterHeader) Claims {
	left := Membership{h.Group, h.ClientID}
	return Claims{
		slices.DeleteFunc(slices.Clone(c.Memberships), func(m Membership) bool { return m == left }),
		slices.DeleteFunc(slices.Clone(c.ProducerGroups), func(group string) bool { return group == h.ProducerGroup }),
		c.Library, c.User,
	}
}

// Any reports whether the leader may have something to tell the connection.
func (c Claims) Any() bool { return len(c.Memberships)+len(c.ProducerGroups) > 0 }

// Notifier is the way back to a client.
type Notifier interface {
	Notify(*remoting.Frame) error
	Call(context.Context, *remoting.Frame) (*remoting.Frame, error)
	WaitWritable(context.Context) error
}

// pullsAtWork is how many pulls of one connection may be reading records at
// once. It bounds the replies that pile up for a client that does not read.
const pullsAtWork = 4

// Client is one connection of one client, as the leader sees it.
type Client struct {
	leader   *Leader
	address  netip.AddrPort
	nodeID   string
	notifier Notifier
	library  atomic.Pointer[remoting.Library]

	locked bool                   // as in its hello
	user   atomic.Pointer[string] // who signed its last request that was allowed

	ctx    context.Context // ends with the term, or when the client is detached
	cancel context.CancelFunc
	reads  chan struct{}

	attached time.Time
	starts   starts
	reported reportedSubscriptions
}

// Attach makes a connection known. The caller must call [Client.Detach].
func (l *Leader) Attach(hello Hello, notifier Notifier) *Client {
	c := &Client{leader: l, address: hello.Address, nodeID: hello.NodeID, notifier: notifier, locked: hello.Locked, reads: make(chan struct{}, pullsAtWork)}
	c.ctx, c.cancel = context.WithCancel(l.term.Context())
	c.attached = time.Now()
	c.library.Store(&hello.Library)
	c.user.Store(&hello.User)
	l.members.attach(c, c.allowedOf(hello.Memberships))
	l.producers.add(c, hello.ProducerGroups...)
	return c
}

// Detach ends the connection's held pulls. Unless [RequestGoodbye] came first,
// the client is thought to be alive, and keeps its place in its groups a while.
func (c *Client) Detach() {
	c.cancel()
	c.leader.members.detach(c, graceAfterLoss)
	c.leader.producers.remove(c, func(string) bool { return true })
}

// Handle begins a request, and calls reply exactly once, even for a one-way
// request. Requests take effect in the order of the calls. reply must not block.
func (c *Client) Handle(request *remoting.Frame, reply func(*remoting.Frame)) {
	r := &call{Leader: c.leader, client: c, request: request, reply: reply}
	h, known := handlers[request.Code]
	switch {
	case !known:
		r.fail(Unsupported(request.Code))
	case c.ctx.Err() != nil:
		reply(request.Reply(ReplyNotLeader, nil, nil))
	default:
		r.kind = h.kind
		if err := r.authorize(); err != nil {
			r.fail(err)
		} else if err := h.handle(r); err != nil {
			r.fail(err)
		}
	}
}
