package http

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/internal/filelimit"
)

// connections keeps the HTTP server within its share of the limit on open files.
// A new connection takes the place of the one that has been idle for longest, so idle
// ones cannot lock out a probe. One counts as idle until its request has passed the
// login, so strangers cannot either. It is refused only if all carry such a request.
type connections struct {
	limit               int
	evictions, refusals *filelimit.Log

	mu   sync.Mutex // guards the fields below
	open map[net.Conn]bool
	idle []net.Conn // oldest first
}

func newConnections(files filelimit.Shares, logger *zap.Logger) *connections {
	cause := files.Exhausted(files.HTTP, "HTTP connections")
	return &connections{
		limit: files.HTTP, open: make(map[net.Conn]bool),
		evictions: filelimit.NewLog(logger, "closed an idle HTTP connection", cause),
		refusals:  filelimit.NewLog(logger, "refused an HTTP connection", cause),
	}
}

// track is an [http.Server.ConnState]. The server reports a new connection
// before it accepts the next, so it has at most one more than the limit.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == http.StateNew {
		c.admit(conn)
		return
	}
	if !c.open[conn] {
		return // it was refused or evicted
	}
	c.removeIdle(conn)
	if state == http.StateClosed || state == http.StateHijacked {
		delete(c.open, conn)
	} else {
		c.idle = append(c.idle, conn)
	}
}

func (c *connections) removeIdle(conn net.Conn) {
	c.idle = slices.DeleteFunc(c.idle, func(idle net.Conn) bool { return idle == conn })
}

// keepKey is where a request's context has the function that [keepConnection] calls.
type keepKey struct{}

// context is an [http.Server.ConnContext].
func (c *connections) context(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, keepKey{}, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.removeIdle(conn)
	})
}

// keepConnection exempts a request's connection from eviction until it is answered.
func keepConnection(r *http.Request) { r.Context().Value(keepKey{}).(func())() }

func (c *connections) admit(conn net.Conn) {
	if len(c.open) == c.limit {
		if len(c.idle) == 0 {
			c.refusals.Add(conn.RemoteAddr())
			closeSocket(conn)
			return
		}
		oldest := c.idle[0]
		c.evictions.Add(oldest.RemoteAddr())
		closeSocket(oldest)
		c.idle = slices.Delete(c.idle, 0, 1)
		delete(c.open, oldest)
	}
	c.open[conn] = true
	c.idle = append(c.idle, conn)
}

// closeSocket leaves out TLS's closing alert, which can wait on a peer that does not read.
func closeSocket(conn net.Conn) {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	_ = conn.Close() // no user waits for a reply on it
}

// limitRequests lets next have half of the connections. Its requests can take long,
// and must leave room for probes and scrapes. A surplus one is refused at once,
// since it would hold a connection while it waited.
func limitRequests(files filelimit.Shares, next http.Handler) http.Handler {
	limit := files.HTTP / 2
	running := semaphore.NewWeighted(int64(limit))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !running.TryAcquire(1) {
			w.Header().Set("Connection", "close") // or the server would first wait for the request's body
			busy(w, files.Exhausted(limit, "requests to the console and for backups under way"))
			return
		}
		defer running.Release(1)
		next.ServeHTTP(w, r)
	})
}
