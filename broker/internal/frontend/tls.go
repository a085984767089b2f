package frontend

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
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	handshakeTimeout = 10 * time.Second

	// tlsHandshake is the first byte of TLS. That of a frame is 0, as it is the top of its length.
	tlsHandshake = 0x16
	// maxPlainBytes is how much is read of a request that is refused for want of TLS.
	maxPlainBytes = 64 << 10
)

var errNeedsTLS = transport.Denyf("this port takes only TLS; switch it on in the client (--tls or --tls-ca for tminus's commands)")

// secure returns the connection after its handshake, if TLS is on. If that
// fails, it closes the connection.
func (f *Frontend) secure(ctx context.Context, socket net.Conn) (_ net.Conn, ok bool) {
	if f.tls == nil {
		return socket, true
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() }) // it carried no request
	secured, err := handshake(socket, f.tls)
	if err != nil && !errors.Is(err, io.EOF) { // a balancer's check connects and says nothing
		f.logger.Warn("a client's TLS handshake failed", zap.Stringer("from", socket.RemoteAddr()), zap.Error(err))
	}
	return secured, err == nil && keep()
}

// handshake tells a client that speaks no TLS so, in a form that it can read.
func handshake(socket net.Conn, config *tls.Config) (net.Conn, error) {
	peeked := peekedConn{socket, bufio.NewReaderSize(socket, 16)}
	first, err := peeked.reader.Peek(1)
	if err != nil {
		return nil, err
	}
	if first[0] == tlsHandshake {
		secured := tls.Server(peeked, config)
		return secured, secured.Handshake()
	}
	if request, err := remoting.ReadFrame(io.LimitReader(peeked, maxPlainBytes)); err == nil && !request.IsOneWay() {
		reply, _ := request.ErrorReply(errNeedsTLS).Encode() // it is not too large
		_, _ = socket.Write(reply)                           // the connection is closed either way
	}
	return nil, errors.New("the client speaks no TLS")
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
