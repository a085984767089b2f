package broker

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/broker/internal/console"
	"github.com/tminusmq/tminus/internal/filelimit"
)

// httpConnections keeps the HTTP server within its share of the limit on open files.
// A new connection takes the place of the one that has been idle for longest, so idle
// ones cannot lock out a probe. One counts as idle until its request has passed the
// login, so strangers cannot either. It is refused only if all carry such a request.
type httpConnections struct {
	limit               int
	evictions, refusals *filelimit.Log

	mu   sync.Mutex // guards the fields below
	open map[net.Conn]bool
	idle []net.Conn // oldest first
}

func newHTTPConnections(files filelimit.Shares, logger *zap.Logger) *httpConnections {
	cause := files.Exhausted(files.HTTP, "HTTP connections")
	return &httpConnections{
		limit: files.HTTP, open: make(map[net.Conn]bool),
		evictions: filelimit.NewLog(logger, "closed an idle HTTP connection", cause),
		refusals:  filelimit.NewLog(logger, "refused an HTTP connection", cause),
	}
}

// track is an [http.Server.ConnState]. The server reports a new connection
// before it accepts the next, so it has at most one more than the limit.
func (h *httpConnections) track(conn net.Conn, state http.ConnState) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if state == http.StateNew {
		h.admit(conn)
		return
	}
	if !h.open[conn] {
		return // it was refused or evicted
	}
	h.removeIdle(conn)
	if state == http.StateClosed || state == http.StateHijacked {
		delete(h.open, conn)
	} else {
		h.idle = append(h.idle, conn)
	}
}

func (h *httpConnections) removeIdle(conn net.Conn) {
	h.idle = slices.DeleteFunc(h.idle, func(idle net.Conn) bool { return idle == conn })
}

// keepKey is where a request's context has the function that [keepConnection] calls.
type keepKey struct{}

// context is an [http.Server.ConnContext].
func (h *httpConnections) context(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, keepKey{}, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.removeIdle(conn)
	})
}

// keepConnection exempts a request's connection from eviction until it is answered.
func keepConnection(r *http.Request) { r.Context().Value(keepKey{}).(func())() }

func (h *httpConnections) admit(conn net.Conn) {
	if len(h.open) == h.limit {
		if len(h.idle) == 0 {
			h.refusals.Add(conn.RemoteAddr())
			closeSocket(conn)
			return
		}
		oldest := h.idle[0]
		h.evictions.Add(oldest.RemoteAddr())
		closeSocket(oldest)
		h.idle = slices.Delete(h.idle, 0, 1)
		delete(h.open, oldest)
	}
	h.open[conn] = true
	h.idle = append(h.idle, conn)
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
			console.Busy(w, files.Exhausted(limit, "requests to the console and for backups under way"))
			return
		}
		defer running.Release(1)
		next.ServeHTTP(w, r)
	})
}
