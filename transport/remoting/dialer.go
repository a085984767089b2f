package remoting

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"sync"
)

// Dialer says how to connect to a server. Its zero value signs nothing, and uses no TLS.
type Dialer struct {
	Credentials Credentials
	TLS         *tls.Config
}

// Dial is [Dialer.Dial] of the zero value.
func Dial(ctx context.Context, address string, handle func(*Frame)) (*Conn, error) {
	return Dialer{}.Dial(ctx, address, handle)
}

// Dial connects to address and serves the connection in the background.
// handle is as for [Conn.Serve], and may be nil.
func (d Dialer) Dial(ctx context.Context, address string, handle func(*Frame)) (*Conn, error) {
	dial := new(net.Dialer).DialContext
	if d.TLS != nil {
		dial = (&tls.Dialer{Config: d.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := NewConn(socket)
	c.credentials = d.Credentials
	go c.Serve(handle) //nolint:errcheck // Err reports the same
	return c, nil
}

// closeAtOnce leaves out TLS's farewell, which can wait for seconds on a peer
// that does not read. A frame's length already shows whether it was cut short.
func closeAtOnce(socket net.Conn) error {
	if secured, ok := socket.(*tls.Conn); ok {
		return secured.NetConn().Close()
	}
	return socket.Close()
}

// recordBytes is the most that one record of TLS holds.
const recordBytes = 16 << 10

var recordWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, recordBytes) }}

// writeRound writes buffers with few system calls. TLS has no vectored write, and
// would make a record and a call of each.
func writeRound(socket net.Conn, round net.Buffers) (int64, error) {
	if _, plain := socket.(*net.TCPConn); plain {
		return round.WriteTo(socket)
	}
	w := recordWriters.Get().(*bufio.Writer)
	defer recordWriters.Put(w)
	w.Reset(socket)
	written, _ := round.WriteTo(w) // Flush repeats the error
	return written, w.Flush()
}
