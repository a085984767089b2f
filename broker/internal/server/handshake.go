package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/transport"
)

const (
	handshakeTimeout = 10 * time.Second

	// silenceTimeout is how long a client that needs no TLS may wait with its first request.
	silenceTimeout = 120 * time.Second
)

// A client always speaks first, and its first byte says how. That of a Remoting
// frame is 0, as it is the top of its length.
const (
	tlsHandshake = 0x16
	http2Preface = 'P'
)

// http2 is what a gRPC client offers in its TLS handshake. A Remoting client offers nothing.
const http2 = "h2"

var errNeedsTLS = transport.Denyf("this port takes only TLS; switch it on in the client (--tls or --tls-ca for tminus's commands)")

// negotiate returns the connection after any TLS handshake, and its protocol.
// That is nil if the connection is of no use.
func (p Port) negotiate(ctx context.Context, socket net.Conn) (net.Conn, Protocol) {
	timeout := silenceTimeout
	if p.RequireTLS {
		timeout = handshakeTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() }) // it carried no request
	first, err := peek(socket)
	if err != nil {
		return nil, nil // a balancer's check connects and says nothing
	}
	conn, protocol, err := p.handshake(ctx, socket, first)
	if err != nil && !errors.Is(err, io.EOF) {
		p.Logger.Warn("a client's TLS handshake failed", zap.Stringer("from", socket.RemoteAddr()), zap.Error(err))
	}
	if err != nil || !keep() {
		return nil, nil
	}
	return conn, protocol
}

// handshake tells a client that should speak TLS so, in a form that it can read.
func (p Port) handshake(ctx context.Context, socket net.Conn, first byte) (net.Conn, Protocol, error) {
	if first == tlsHandshake {
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		secured := tls.Server(socket, p.TLS)
		err := secured.HandshakeContext(ctx)
		return secured, p.protocol(secured.ConnectionState().NegotiatedProtocol == http2), err
	}
	protocol := p.protocol(first == http2Preface)
	if p.RequireTLS {
		protocol.Refuse(socket, errNeedsTLS)
		return nil, nil, errors.New("the client speaks no TLS")
	}
	return socket, protocol, nil
}

func (p Port) protocol(isHTTP2 bool) Protocol {
	if isHTTP2 {
		return p.GRPC
	}
	return p.Remoting
}

// peek returns a socket's first byte, and leaves it there. A buffer around the socket
// would cost each reply a copy, since only a bare one writes several slices at once.
func peek(socket net.Conn) (byte, error) {
	raw, err := socket.(*net.TCPConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	first, count := make([]byte, 1), 0
	err = raw.Read(func(fd uintptr) (done bool) {
		var err error
		count, _, err = syscall.Recvfrom(int(fd), first, syscall.MSG_PEEK)
		return !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR)
	})
	if err == nil && count != 1 {
		err = io.EOF
	}
	return first[0], err
}
