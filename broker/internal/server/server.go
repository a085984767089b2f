// Package server accepts connections on the client port, within their share of the limit
// on open files, and hands each to its protocol.
//
// The packages below it are one for each protocol. They authenticate, decode, call
// an operation of package core, and encode. They hold none of the broker's rules.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/tminusmq/tminus/internal/filelimit"
)

const acceptRetryDelay = 50 * time.Millisecond

// Protocol serves one kind of client.
type Protocol interface {
	// Serve returns when the connection has ended. When ctx ends, it answers the
	// requests that are under way and closes the connection.
	Serve(ctx context.Context, conn *Conn)
	// Refuse answers a connection's first request with an error, if it can.
	Refuse(conn net.Conn, cause error)
}

// Conn is a client's connection, after any TLS handshake.
type Conn struct {
	Socket  net.Conn
	Address netip.AddrPort
	slots   *clientSlots
	slot    *slot
}

// Context ends when the connection is evicted, or the node stops.
func (c *Conn) Context() context.Context { return c.slot.ctx }

// Keep says that the client is no longer anonymous, which exempts it from eviction.
func (c *Conn) Keep() { c.slots.keep(c.slot) }

// Port is the client port, which serves both protocols, with TLS and without.
type Port struct {
	TLS        *tls.Config
	RequireTLS bool

	Remoting, GRPC Protocol
	Logger         *zap.Logger
}

// Serve serves until ctx ends, and then waits for the connections. The listeners share one limit.
func (p Port) Serve(ctx context.Context, listeners ...net.Listener) {
	p.TLS = p.TLS.Clone()
	p.TLS.NextProtos = []string{http2}
	slots := newClientSlots(filelimit.Current(), p.Logger)
	var accepting sync.WaitGroup
	for _, listener := range listeners {
		accepting.Go(func() { p.accept(ctx, listener, slots) })
	}
	accepting.Wait()
}

// accept closes a surplus connection before it accepts the next, so a flood of them takes one descriptor.
func (p Port) accept(ctx context.Context, listener net.Listener, slots *clientSlots) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	failures := rate.Sometimes{Interval: time.Second}
	var connections sync.WaitGroup
	defer connections.Wait()
	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // such as when the whole machine is out of descriptors
			failures.Do(func() { p.Logger.Warn("could not accept a connection", zap.Error(err)) })
			time.Sleep(acceptRetryDelay)
			continue
		}
		slot := slots.take(ctx, socket)
		if slot == nil {
			_ = socket.Close() // it carried nothing
			continue
		}
		connections.Go(func() {
			defer slots.free(slot)
			if socket, protocol := p.negotiate(ctx, socket); protocol != nil {
				protocol.Serve(ctx, &Conn{Socket: socket, Address: addressOf(socket), slots: slots, slot: slot})
			}
		})
	}
}

func addressOf(socket net.Conn) netip.AddrPort {
	address := socket.RemoteAddr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}
