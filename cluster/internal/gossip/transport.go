package gossip

import (
	"log"
	"net"
	"net/netip"

	"github.com/hashicorp/memberlist"

	"github.com/tminusmq/tminus/internal/filelimit"
)

// boundedTransport keeps memberlist's incoming connections within their share of
// the open files. Each carries one short exchange, so all count as pending.
type boundedTransport struct {
	*memberlist.NetTransport
	streams chan net.Conn
	closed  chan struct{}
}

func listen(address netip.AddrPort, logger *log.Logger) (*boundedTransport, error) {
	inner, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{
		BindAddrs: []string{address.Addr().String()}, BindPort: int(address.Port()), Logger: logger,
	})
	if err != nil {
		return nil, err
	}
	t := &boundedTransport{inner, make(chan net.Conn), make(chan struct{})}
	go t.admit(filelimit.NewPendingConns(filelimit.Current().Gossip))
	return t, nil
}

func (t *boundedTransport) admit(open *filelimit.PendingConns) {
	for {
		select {
		case conn := <-t.NetTransport.StreamCh():
			select {
			case t.streams <- countedConn{conn, open.Add(conn)}:
			case <-t.closed:
				_ = conn.Close() // it carried nothing
			}
		case <-t.closed:
			return
		}
	}
}

// StreamCh implements memberlist.Transport.
func (t *boundedTransport) StreamCh() <-chan net.Conn { return t.streams }

// Shutdown implements memberlist.Transport, which is read until this has returned.
func (t *boundedTransport) Shutdown() error {
	defer close(t.closed)
	return t.NetTransport.Shutdown()
}

type countedConn struct {
	net.Conn
	remove func()
}

func (c countedConn) Close() error {
	c.remove()
	return c.Conn.Close()
}
