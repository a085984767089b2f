// Package grpc serves RocketMQ 5's gRPC protocol, as its proxy does.
//
// Every node serves every call, for every Raft group, and a route only repeats the
// addresses that the client came with. So a route never changes, and a failover
// happens inside the client's gRPC channel. No call depends on an earlier one.
package grpc

import (
	"context"
	"net"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/server"
	"github.com/tminusmq/tminus/transport"
)

const (
	maxRequestBytes    = 16 << 20
	maxHeaderBytes     = 16 << 10
	callsPerConnection = 1024
	maxClients         = 50_000 // producers and consumers, of which a connection may carry several

	// callWorkers spare most calls the growing of a new stack. A call that finds none free gets its own goroutine.
	callWorkers = 256

	// windowBytes is what a call can send before it is read. It is fixed, to bound that memory.
	windowBytes = 64 << 10

	silenceTimeout = 120 * time.Second
	stopTimeout    = time.Second
	reachInterval  = time.Second
)

// Config describes a [Server].
type Config struct {
	Core         *core.Node
	Forwarder    *forward.Forwarder
	Guard        *auth.Guard
	Ready        func() bool // whether this node knows of a leader of its own Raft group that serves
	Brokers      func() []transport.BrokerStatus
	Cluster      func() transport.ClusterInfo
	MaxBodyBytes int
	Logger       *zap.Logger
}

// Server implements [server.Protocol].
type Server struct {
	Config
	listener               listener
	clients, arrivingBytes *semaphore.Weighted
}

// New returns a node's server. The caller must call [Server.Run].
func New(config Config) *Server {
	return &Server{Config: config, listener: newListener(), clients: semaphore.NewWeighted(maxClients), arrivingBytes: semaphore.NewWeighted(maxArrivingBytes)}
}

// Run serves the connections that it is given until ctx ends.
func (s *Server) Run(ctx context.Context) {
	calls := grpc.NewServer(
		grpc.Creds(connectionCredentials{}), grpc.ForceServerCodec(codec{}),
		grpc.MaxRecvMsgSize(maxRequestBytes), grpc.MaxHeaderListSize(maxHeaderBytes), grpc.MaxConcurrentStreams(callsPerConnection),
		grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(maxRequestBytes),
		grpc.NumStreamWorkers(callWorkers),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: silenceTimeout, Time: silenceTimeout / 2}),
		// C++'s SDK pings each minute, with or without calls.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
	)
	calls.RegisterService(&service, nil)
	go func() { _ = calls.Serve(s.listener) }() // it fails only when it is stopped
	<-ctx.Done()
	defer time.AfterFunc(stopTimeout, calls.Stop).Stop()
	calls.GracefulStop()
}

// Serve implements [server.Protocol].
//
// A node that is cut off from every leader takes no connections, and closes those that it has.
// An SDK never leaves a node that keeps one open, though it may know of another that works.
func (s *Server) Serve(ctx context.Context, client *server.Conn) {
	c := newConnection(ctx, s, client)
	defer c.dropClients()
	if !s.inReach() || !s.listener.offer(c) {
		return
	}
	for ticks := time.Tick(reachInterval); ; {
		select {
		case <-c.closed:
			return
		case <-ticks:
			if !s.inReach() {
				_ = c.Close() // its client turns to another node
			}
		}
	}
}

func (s *Server) inReach() bool {
	return s.Ready() || slices.ContainsFunc(s.Brokers(), func(b transport.BrokerStatus) bool { return b.Up })
}

// Refuse implements [server.Protocol]. gRPC has no way to say why, short of serving the connection.
func (*Server) Refuse(net.Conn, error) {}
