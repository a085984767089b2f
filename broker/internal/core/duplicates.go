package core

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/transport"
)

// Some clients know this Raft group by two names, put one request to the node of each, and
// join the answers. Nothing in the two tells them apart, so the leader pairs them: they are
// equal, come from one host through two nodes, and are close in time and in number.

const (
	// duplicateWindow allows for a client that has to connect to the second node.
	duplicateWindow = 5 * time.Second
	// maxNumberGap allows for the requests that the client's other threads make meanwhile.
	maxNumberGap = 1024
	maxUnpaired  = 1024
)

// Numbered is a request, with its place among all those of its client's process.
type Numbered[A comparable] struct {
	Request A
	Number  int32
}

// duplicates holds the requests of one kind whose duplicate may yet come.
type duplicates[A comparable] struct {
	mu       sync.Mutex
	unpaired []arrival[A] // the oldest first
}

type arrival[A comparable] struct {
	Numbered[A]
	host   netip.Addr
	nodeID string
	at     time.Time
}

// isSecond reports whether a request is the second of a pair.
func (d *duplicates[A]) isSecond(s *Session, r Numbered[A], now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.unpaired) > 0 && (len(d.unpaired) >= maxUnpaired || now.Sub(d.unpaired[0].at) > duplicateWindow) {
		d.unpaired = d.unpaired[1:]
	}
	for i, first := range d.unpaired {
		gap := r.Number - first.Number // which holds when the numbers wrap around
		isNear := gap != 0 && -maxNumberGap <= gap && gap <= maxNumberGap
		if isNear && first.Request == r.Request && first.host == s.address.Addr() && first.nodeID != s.nodeID {
			d.unpaired = slices.Delete(d.unpaired, i, i+1)
			return true
		}
	}
	d.unpaired = append(d.unpaired, arrival[A]{r, s.address.Addr(), s.nodeID, now})
	return false
}

func numbered[A comparable](may rights[A]) rights[Numbered[A]] {
	return func(u *auth.User, r Numbered[A]) error { return may(u, r.Request) }
}

// FindByKeyOnce is [FindByKey], but finds nothing for the second of a pair.
var FindByKeyOnce = declare(Spec{Name: "find by key once", Class: Repeatable, Metric: FindByKey.spec.Metric}, numbered(FindByKey.rights),
	func(c *call, r Numbered[KeyRequest], reply *KeyReply) error {
		if len(r.Request.Topic)+len(r.Request.Key) <= MaxPropertiesBytes && c.duplicateQueries.isSecond(c.session, r, time.Now()) {
			return transport.Errorf(transport.ReplyNotFound, "this query has just been answered through another node")
		}
		return FindByKey.do(c, r.Request, reply)
	})

// ResetOnce is [Reset], but moves no queue for the second of a pair. A consumer
// that had followed the first would go back again.
var ResetOnce = declare(Spec{Name: "reset once", Class: Change}, numbered(Reset.rights),
	func(c *call, r Numbered[ResetRequest], reply *[]QueueOffset) error {
		if c.duplicateResets.isSecond(c.session, r, time.Now()) {
			return c.finish(nil)
		}
		// Its duplicate must not pass for done if it has failed.
		done := c.done
		c.done = func(err error) {
			if err != nil {
				c.duplicateResets.forget(r)
			}
			done(err)
		}
		return Reset.do(c, r.Request, reply)
	})

func (d *duplicates[A]) forget(r Numbered[A]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unpaired = slices.DeleteFunc(d.unpaired, func(a arrival[A]) bool { return a.Numbered == r })
}
