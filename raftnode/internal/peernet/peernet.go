// Package peernet shares one TCP port among the services that nodes offer to
// each other. Each connection opens with a greeting that names the service, and
// the node and cluster that the caller expects, which the other end may refuse.
// With TLS, the greeting comes after both ends have shown their certificates.
package peernet

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/tminusmq/tminus/internal/filelimit"
)

const (
	greetingVersion  = 2
	greetingTimeout  = 5 * time.Second
	acceptRetryDelay = 50 * time.Millisecond
)

// Greeting opens a connection.
type Greeting struct {
	Version   int    `json:"version"`
	Service   string `json:"service"`
	NodeID    string `json:"nodeId"`
	ClusterID string `json:"clusterId"`
}

type answer struct {
	Version int    `json:"version,omitempty"` // left out by version 1
	Refusal string `json:"refusal,omitempty"`
}

// VersionError says that two nodes have no peer protocol in common. Its text
// reads the same on both.
type VersionError struct{ Caller, Callee int }

func (e VersionError) Error() string {
	return fmt.Sprintf("nodes of peer protocol versions %d and %d cannot run in one cluster; "+
		"stop all nodes, then start the new binary on each", min(e.Caller, e.Callee), max(e.Caller, e.Callee))
}

// Dial connects to a peer's port and greets it. secure may be nil.
func Dial(ctx context.Context, address string, secure *tls.Config, g Greeting) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if secure != nil {
		conn = tls.Client(conn, secure)
	}
	g.Version = greetingVersion
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var a answer
	if err = write(conn, g); err == nil {
		err = read(conn, &a)
	}
	switch {
	case !stop():
		err = ctx.Err()
	case err == nil && a.Version != greetingVersion:
		err = VersionError{Caller: greetingVersion, Callee: max(a.Version, 1)}
	case err == nil && a.Refusal != "":
		err = fmt.Errorf("refused: %s", a.Refusal)
	}
	if err != nil {
		_ = conn.Close() // the greeting's error is the one that matters
		return nil, fmt.Errorf("greet %s: %w", address, err)
	}
	return conn, nil
}

func write[T Greeting | answer](w io.Writer, message T) error {
	encoded, err := json.Marshal(message)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(encoded))), encoded...))
	}
	return err
}

// read takes exactly one message, since what follows belongs to the service.
func read[T Greeting | answer](r io.Reader, message *T) error {
	var length uint16
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return err
	}
	encoded := make([]byte, length)
	if _, err := io.ReadFull(r, encoded); err != nil {
		return err
	}
	return json.Unmarshal(encoded, message)
}

// Mux accepts connections and hands each to its service.
type Mux struct {
	listener net.Listener
	admit    func(Greeting) error
	services map[string]*service
	stop     context.CancelFunc
	workers  sync.WaitGroup
}

// Listen serves the named services on address. A caller is refused with the
// error that admit returns for its greeting. secure may be nil.
func Listen(address string, secure *tls.Config, admit func(Greeting) error, services ...string) (*Mux, error) {
	ctx, stop := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		stop()
		return nil, err
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	m := &Mux{listener: listener, admit: admit, services: make(map[string]*service), stop: stop}
	for _, name := range services {
		s := &service{addr: listener.Addr(), conns: make(chan net.Conn)}
		s.ctx, s.stop = context.WithCancel(ctx)
		m.services[name] = s
	}
	m.workers.Go(func() { m.accept(ctx) })
	return m, nil
}

func (m *Mux) accept(ctx context.Context) {
	pending := filelimit.NewPendingConns(filelimit.Current().Greetings)
	for ctx.Err() == nil {
		conn, err := m.listener.Accept()
		if err != nil {
			time.Sleep(acceptRetryDelay) // closed, or out of file descriptors for now
			continue
		}
		greeted := pending.Add(conn)
		m.workers.Go(func() {
			if !m.handOver(ctx, conn, greeted) {
				_ = conn.Close() // it carried nothing
			}
		})
	}
}

func (m *Mux) handOver(ctx context.Context, conn net.Conn, greeted func()) bool {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var g Greeting
	err := read(conn, &g)
	greeted()
	if err != nil {
		return false
	}
	s := m.services[g.Service]
	var refusal error
	switch {
	case g.Version != greetingVersion:
		refusal = VersionError{Caller: g.Version, Callee: greetingVersion}
	case s == nil:
		refusal = errors.New("this node does not offer that service")
	default:
		refusal = m.admit(g)
	}
	if refusal != nil {
		_ = write(conn, answer{greetingVersion, refusal.Error()}) // the connection is closed either way
		return false
	}
	if write(conn, answer{Version: greetingVersion}) != nil {
		return false
	}
	select {
	case s.conns <- conn:
		return true
	case <-s.ctx.Done():
	case <-ctx.Done():
	}
	return false
}

// Listener returns the connections of a service that was named to [Listen].
func (m *Mux) Listener(name string) net.Listener { return m.services[name] }

// Close stops accepting. Connections that were handed over stay open.
func (m *Mux) Close() error {
	m.stop()
	err := m.listener.Close()
	m.workers.Wait()
	return err
}

type service struct {
	addr  net.Addr
	conns chan net.Conn
	ctx   context.Context
	stop  context.CancelFunc
}

func (s *service) Accept() (net.Conn, error) {
	select {
	case conn := <-s.conns:
		return conn, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *service) Close() error {
	s.stop()
	return nil
}

func (s *service) Addr() net.Addr { return s.addr }
