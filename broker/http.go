package broker

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/console"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/internal/filelimit"
)

const (
	httpReadTimeout    = 10 * time.Second
	httpWriteTimeout   = time.Minute // a backup renews it with each write
	httpIdleTimeout    = time.Minute
	httpMaxHeaderBytes = 64 << 10
)

// site is what a node serves on its HTTP port.
type site struct {
	node    *cluster.Node
	meter   *metrics.Meter
	guard   *auth.Guard
	keys    keys
	servers []string // where the console reaches its own node as a client
	hosts   []string // the names by which the console may be opened
	logger  *zap.Logger
}

// ownNames returns the names that an operator has already given the nodes.
func ownNames(config cluster.Config) (names []string) {
	for _, address := range append([]cluster.Address{config.Listen, config.Advertise, config.AdvertisePeer}, config.Join...) {
		names = append(names, address.At(cluster.PortHTTP))
	}
	if machine, err := os.Hostname(); err == nil {
		names = append(names, machine)
	}
	return names
}

// serve answers until ctx ends.
func (s site) serve(ctx context.Context, listener net.Listener) {
	files := filelimit.Current()
	consoles := newConsoles(s, files)
	defer consoles.close()
	connections := newHTTPConnections(files, s.logger)
	server := &http.Server{
		Handler: s.routes(files, consoles), ConnState: connections.track, ConnContext: connections.context,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: zap.NewStdLog(s.logger),
		ReadTimeout: httpReadTimeout, WriteTimeout: httpWriteTimeout, IdleTimeout: httpIdleTimeout, MaxHeaderBytes: httpMaxHeaderBytes,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if secure := s.keys.forClients(); secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	err := server.Serve(listener)
	if ctx.Err() == nil {
		s.logger.Error("the HTTP server has stopped", zap.Error(err))
	}
}

// dialable returns an address at which a process reaches its own TCP listener.
func dialable(listener net.Addr) netip.AddrPort {
	address := listener.(*net.TCPAddr).AddrPort()
	ip := address.Addr().Unmap()
	if ip.IsUnspecified() { // Go then listens on IPv4 too
		ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.AddrPortFrom(ip, address.Port())
}

func (s site) routes(files filelimit.Shares, consoles *consoles) http.Handler {
	pages := http.NewServeMux()
	pages.Handle("GET /api/backup", s.requiring((*auth.User).MayAdminister, http.HandlerFunc(s.backup)))
	pages.Handle("/", consoles)

	routes := http.NewServeMux()
	// Probes and scrapers use whatever name they have found, and get no message.
	routes.HandleFunc("GET /healthz", s.health)
	routes.HandleFunc("GET /readyz", s.readiness)
	routes.Handle("GET /metrics", s.requiring((*auth.User).MayMonitor, s.meter.Handler(s.logger)))
	routes.Handle("/", console.Guard(s.hosts, s.requiring(nil, limitRequests(files, pages))))
	return routes
}

// health succeeds without a quorum too, since restarting this node would not
// bring one back. A node that a restart would fix exits by itself.
func (s site) health(w http.ResponseWriter, _ *http.Request) {
	if s.node.Ready() {
		say(w, http.StatusOK, "running")
	} else {
		say(w, http.StatusOK, "running, but no leader is serving")
	}
}

func (s site) readiness(w http.ResponseWriter, _ *http.Request) {
	switch {
	case !s.node.Ready():
		say(w, http.StatusServiceUnavailable, "no leader is serving")
	case s.node.Draining():
		say(w, http.StatusServiceUnavailable, "draining")
	default:
		say(w, http.StatusOK, "ready")
	}
}

func say(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, text) // if the caller has gone, nobody is left to tell
}
