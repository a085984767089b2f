package filelimit

import (
	"container/list"
	"net"
	"sync"
)

// PendingConns bounds the connections to a port that have yet to say what they want.
// The oldest gives way: a peer speaks at once, so that is the likeliest to be idle.
type PendingConns struct {
	limit int

	mu    sync.Mutex
	conns list.List // of net.Conn, the oldest first
}

// NewPendingConns returns a set that holds so many.
func NewPendingConns(limit int) *PendingConns { return &PendingConns{limit: limit} }

// Add takes a connection in, and closes the oldest if there is no room. Call
// remove when the connection has spoken or is closed; a repeat does nothing.
func (n *PendingConns) Add(conn net.Conn) (remove func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conns.Len() >= n.limit {
		_ = n.conns.Remove(n.conns.Front()).(net.Conn).Close() // it carried nothing
	}
	added := n.conns.PushBack(conn)
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.conns.Remove(added)
	}
}
