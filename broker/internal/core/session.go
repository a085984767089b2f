package core

import (
	"context"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/transport"
)

// Hello introduces a client's connection to a leader.
type Hello struct {
	Address netip.AddrPort
	NodeID  string // the node that it is connected to

	// Locked says that that node lets no stranger in, so the leader must not either,
	// even if it was started without the admin's secret and has no users.
	Locked bool

	Claims
}

// Notifier is the way back to a client.
type Notifier interface {
	// Notify does not wait. It fails if the client has gone.
	Notify(Notice) error
	// Subscriptions asks a consumer what it subscribes to.
	Subscriptions(context.Context, Membership) ([]Subscription, error)
	// WaitWritable waits until the client has read most of its replies.
	WaitWritable(context.Context) error
}

// Notice is what a leader tells a client unasked. One of its fields is set.
type Notice struct {
	MembersChanged string       // a group that should divide its queues anew
	Reset          *ResetNotice // moves a consumer
	HalfMessage    []byte       // a record whose transaction the producer should end
}

// ResetNotice says where a group goes on in a queue.
type ResetNotice struct {
	Group  string
	Queue  Queue
	Offset int64
}

// readsPerSession is how many pulls of one connection may be reading records at
// once. It bounds the replies that pile up for a client that does not read.
const readsPerSession = 4

// Session is one connection of one client, as the leader sees it.
type Session struct {
	leader   *leader
	address  netip.AddrPort
	nodeID   string
	notifier Notifier
	library  atomic.Pointer[Library]

	own    bool                   // the leader's own, which needs no rights
	locked bool                   // as in its hello
	user   atomic.Pointer[string] // who signed its last request that was allowed

	ctx    context.Context // ends with the term, or when the session is closed
	cancel context.CancelFunc
	reads  chan struct{}

	opened   time.Time
	starts   starts
	reported reportedSubscriptions
}

// Open makes a connection known, unless this node does not lead. The caller must close the link.
func (n *Node) Open(hello Hello, notifier Notifier) (Link, error) {
	l := n.serving()
	if l == nil {
		return nil, ErrNotLeader
	}
	s := &Session{
		leader: l, address: hello.Address, nodeID: hello.NodeID, notifier: notifier, locked: hello.Locked,
		reads: make(chan struct{}, readsPerSession), opened: time.Now(),
	}
	s.ctx, s.cancel = context.WithCancel(l.log.Context())
	s.library.Store(&hello.Library)
	s.user.Store(&hello.User)
	// The client's node may have been behind when it checked the heartbeat, or the
	// rights may have changed since.
	denied := func(m Membership) bool { return !s.may((*auth.User).MayJoin, m.Group) }
	l.members.attach(s, slices.DeleteFunc(slices.Clone(hello.Memberships), denied))
	for _, who := range hello.Holders {
		_, _ = l.holders.attach(s, who, true) // it fails only if the term has ended
	}
	l.producers.add(s, hello.ProducerGroups...)
	if hello.ClientID != "" {
		l.clients.add(s, hello.ClientID)
	}
	return s, nil
}

// Done is closed when the term ends, or the session is closed.
func (s *Session) Done() <-chan struct{} { return s.ctx.Done() }

// Close ends the session's held polls. Unless a [Goodbye] came first, the client is
// thought to be alive, and keeps its place in its groups, and its leases, a while.
func (s *Session) Close() {
	s.cancel()
	s.leader.members.detach(s, graceAfterLoss)
	s.leader.holders.lose(s, time.Now())
	s.leader.producers.remove(s, func(string) bool { return true })
	s.leader.clients.remove(s, func(string) bool { return true })
}

// Handle implements [Handler].
func (s *Session) Handle(request Request, done func(error)) {
	if s.ctx.Err() != nil {
		done(ErrNotLeader)
		return
	}
	c := &call{leader: s.leader, session: s, done: done}
	err := c.authorize(request)
	if err == nil {
		err = request.run(c)
	}
	if err != nil {
		c.done(withReplyCode(err))
	}
}

func (c *call) authorize(request Request) (err error) {
	if c.session.unchecked() {
		return nil
	}
	if c.user, err = request.authorize(c.guard); err != nil {
		auth.LogDenial(c.logger, c.session.address, request.Spec().Name, err)
		return err
	}
	if c.user != nil && c.user.Name != *c.session.user.Load() {
		c.session.user.Store(&c.user.Name)
	}
	if request.Spec().Class == Poll {
		c.authorizeAgainAtReply(request)
	}
	return nil
}

// authorizeAgainAtReply keeps messages from a poll that was held while its right was taken away.
func (c *call) authorizeAgainAtReply(request Request) {
	done := c.done
	c.done = func(err error) {
		if err == nil && c.guard.User(c.user.Name) != c.user {
			if _, err = request.authorize(c.guard); err != nil && !transport.IsDenial(err) {
				err = ErrNotLeader // the state has closed
			}
		}
		done(err)
	}
}

// unchecked reports whether the client may do anything.
func (s *Session) unchecked() bool { return s.own || !s.locked && s.leader.guard.Open() }

// may reports whether the session's user has a right now.
func (s *Session) may(right func(*auth.User, string) error, name string) bool {
	if s.unchecked() {
		return true
	}
	user := s.leader.guard.User(*s.user.Load())
	return user != nil && right(user, name) == nil
}
