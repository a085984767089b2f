// Package http serves a node's HTTP port: health checks, metrics, backups, and the web
// console with its JSON API, which docs/api.md and openapi.yaml describe.
//
// Each route of the API forwards operations of package core, signed as the user who logged
// in. So every node gives the leaders' answer, and the console can do nothing that a client
// could not. The pages under static are served as they are written, and use only that API.
package http

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/filelimit"
	"github.com/tminusmq/tminus/transport"
)

const (
	readTimeout    = 10 * time.Second
	writeTimeout   = time.Minute // a backup renews it with each write
	idleTimeout    = time.Minute
	maxHeaderBytes = 64 << 10
)

// Node is what the server needs of its own node, beside the core.
type Node interface {
	Ready() bool    // whether it knows of a leader that serves
	CaughtUp() bool // whether it has drawn level with a leader since it started
	Draining() bool
	Info() transport.ClusterInfo
	Brokers() []transport.BrokerStatus

	// CatchUp waits until it has applied all that the leader has by now.
	CatchUp(context.Context) error
	Backup() (stream io.ReadCloser, size int64, err error)
}

// Server is the HTTP port.
type Server struct {
	BrokerName string
	Node       Node
	Core       *core.Node
	Forwarder  *forward.Forwarder
	Guard      *auth.Guard
	Metrics    http.Handler

	TLS    *tls.Config // nil unless clients must use it
	Hosts  []string    // the names by which the console may be opened
	Logger *zap.Logger

	polls, arrivingBytes *semaphore.Weighted
}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	files := filelimit.Current()
	// Polls are held for long, and must leave room for sends and acknowledgements.
	s.polls, s.arrivingBytes = semaphore.NewWeighted(int64(files.HTTP/4)), semaphore.NewWeighted(maxArrivingBytes)
	connections := newConnections(files, s.Logger)
	server := &http.Server{
		Handler: s.routes(files), ConnState: connections.track, ConnContext: connections.context,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: zap.NewStdLog(s.Logger),
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if s.TLS != nil {
		listener = tls.NewListener(listener, s.TLS)
	}
	err := server.Serve(listener)
	if ctx.Err() == nil {
		s.Logger.Error("the HTTP server has stopped", zap.Error(err))
	}
}
