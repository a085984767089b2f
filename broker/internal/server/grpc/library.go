package grpc

import (
	"context"
	"net"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"
)

// This file fits the gRPC library to a port that it shares.

// listener hands the library the connections that the port has found to be gRPC's.
type listener struct {
	connections chan net.Conn
	ctx         context.Context
	close       context.CancelFunc
}

func newListener() listener {
	l := listener{connections: make(chan net.Conn)}
	l.ctx, l.close = context.WithCancel(context.Background())
	return l
}

func (l listener) offer(conn net.Conn) (taken bool) {
	select {
	case l.connections <- conn:
		return true
	case <-l.ctx.Done():
		return false
	}
}

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.connections:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l listener) Close() error {
	l.close()
	return nil
}

func (listener) Addr() net.Addr { return new(net.TCPAddr) }

// connectionCredentials lets each call find its [connection]. The port has done any handshake.
type connectionCredentials struct {
	credentials.TransportCredentials
}

func (connectionCredentials) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return conn, conn.(*connection), nil
}

func (*connection) AuthType() string { return "tminus" }

func connectionOf(ctx context.Context) *connection {
	p, _ := peer.FromContext(ctx)
	return p.AuthInfo.(*connection)
}

// incoming is a request to be read. The library would end the call on a
// malformed one, with a status that no SDK shows.
type incoming struct {
	message   proto.Message
	bytes     int
	malformed error
}

type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(message any) ([]byte, error) { return proto.Marshal(message.(proto.Message)) }

func (codec) Unmarshal(data []byte, into any) error {
	in := into.(*incoming)
	in.bytes, in.malformed = len(data), proto.Unmarshal(data, in.message)
	return nil
}
