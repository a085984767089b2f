package server

import (
	"container/list"
	"context"
	"fmt"
	"net"
	"sync"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/internal/filelimit"
)

// clientSlots keeps client connections within their share of the limit on open files.
//
// A connection is anonymous until a user has signed a request on it or, on an open
// broker, until its first request. When all slots are taken, the oldest anonymous one
// gives way, so strangers cannot use them up. None is closed sooner, since stock clients
// keep a connection on which they only ask for routes, unsigned, and reopen it when needed.
type clientSlots struct {
	limit               int
	evictions, refusals *filelimit.Log

	mu        sync.Mutex // guards the fields below, and those of each slot
	taken     int
	anonymous list.List // of *slot, the oldest first
}

// slot is one connection's place.
type slot struct {
	socket  net.Conn
	ctx     context.Context // ends when the slot is freed, or the node stops
	cancel  context.CancelFunc
	element *list.Element
	freed   bool
}

func newClientSlots(files filelimit.Shares, logger *zap.Logger) *clientSlots {
	cause := files.Exhausted(files.Clients, "client connections")
	if files.Clients == filelimit.MaxClients {
		cause = fmt.Errorf("the node has %d client connections, which is the most that it takes", files.Clients)
	}
	return &clientSlots{
		limit:     files.Clients,
		evictions: filelimit.NewLog(logger, "refused a connection that was still anonymous, in favour of a new one", cause),
		refusals:  filelimit.NewLog(logger, "refused a connection", cause),
	}
}

// take returns a slot, which the caller must free, or nil if users have them all.
func (c *clientSlots) take(ctx context.Context, socket net.Conn) *slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken == c.limit {
		if c.anonymous.Len() == 0 {
			c.refusals.Add(socket.RemoteAddr())
			return nil
		}
		oldest := c.anonymous.Front().Value.(*slot)
		c.evictions.Add(oldest.socket.RemoteAddr())
		c.freeLocked(oldest)
	}
	s := &slot{socket: socket}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.element = c.anonymous.PushBack(s)
	c.taken++
	return s
}

// keep exempts a slot from eviction.
func (c *clientSlots) keep(s *slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.anonymous.Remove(s.element)
}

// free closes the connection, unless that has been done.
func (c *clientSlots) free(s *slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.freeLocked(s)
}

func (c *clientSlots) freeLocked(s *slot) {
	if s.freed {
		return
	}
	s.freed = true
	s.cancel()
	_ = s.socket.Close() // its session may have been first
	c.anonymous.Remove(s.element)
	c.taken--
}
