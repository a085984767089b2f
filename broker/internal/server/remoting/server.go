// Package remoting serves RocketMQ's Remoting protocol, as its name server and its broker.
//
// Beside the translation to and from package core, it knows what each stock client
// gets wrong, and allows for that.
package remoting

import (
	"context"
	"io"
	"net"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/server"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

const (
	// maxArrivingBytes bounds the large frames that are still being read.
	maxArrivingBytes = 64 << 20

	// maxRefusedBytes is how much is read of a request that is refused unseen.
	maxRefusedBytes = 64 << 10
)

// Config describes a [Server].
type Config struct {
	BrokerName string
	Core       *core.Node
	Forwarder  *forward.Forwarder
	Guard      *auth.Guard
	Ready      func() bool // whether this node knows of a leader that serves
	Cluster    func() transport.ClusterInfo
	Logger     *zap.Logger

	// Standby names a second node for stock producers; see standby.go. If it is nil, they get none.
	Standby func() (address string, isOwn bool)
}

// Server implements [server.Protocol].
type Server struct {
	Config
	arrivingBytes  *semaphore.Weighted
	anonymousBytes *semaphore.Weighted // in place of arrivingBytes, for anonymous connections
	keyedBytes     *semaphore.Weighted
}

// New returns a node's server.
func New(config Config) *Server {
	return &Server{config, semaphore.NewWeighted(maxArrivingBytes), semaphore.NewWeighted(maxArrivingBytes / 2), semaphore.NewWeighted(maxKeyedBytes)}
}

// Serve implements [server.Protocol].
func (s *Server) Serve(ctx context.Context, client *server.Conn) {
	c := &connection{Server: s, ctx: ctx, client: client, conn: wire.NewConn(client.Socket)}
	c.serve()
}

// Refuse implements [server.Protocol].
func (*Server) Refuse(conn net.Conn, cause error) {
	if request, err := wire.ReadFrame(io.LimitReader(conn, maxRefusedBytes)); err == nil && !request.IsOneWay() {
		reply, _ := request.ErrorReply(cause).Encode() // it is not too large
		_, _ = conn.Write(reply)                       // the connection is closed either way
	}
}
