package server

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/transport"
)

const (
	handshakeTimeout = 10 * time.Second

	// tlsHandshake is the first byte of TLS. That of a frame is 0, as it is the top of its length.
	tlsHandshake = 0x16
)

var errNeedsTLS = transport.Denyf("this port takes only TLS; switch it on in the client (--tls or --tls-ca for tminus's commands)")

// secure returns the connection after its handshake, if TLS is on. If that
// fails, it closes the connection.
func (p Port) secure(ctx context.Context, socket net.Conn) (_ net.Conn, ok bool) {
	if p.TLS == nil {
		return socket, true
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() }) // it carried no request
	secured, err := p.handshake(socket)
	if err != nil && !errors.Is(err, io.EOF) { // a balancer's check connects and says nothing
		p.Logger.Warn("a client's TLS handshake failed", zap.Stringer("from", socket.RemoteAddr()), zap.Error(err))
	}
	return secured, err == nil && keep()
}

// handshake tells a client that speaks no TLS so, in a form that it can read.
func (p Port) handshake(socket net.Conn) (net.Conn, error) {
	peeked := peekedConn{socket, bufio.NewReaderSize(socket, 16)}
	first, err := peeked.reader.Peek(1)
	if err != nil {
		return nil, err
	}
	if first[0] == tlsHandshake {
		secured := tls.Server(peeked, p.TLS)
		return secured, secured.Handshake()
	}
	p.Remoting.Refuse(peeked, errNeedsTLS)
	return nil, errors.New("the client speaks no TLS")
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(b []byte) (int, error) { return c.reader.Read(b) }
