package link

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const dialTimeout = 3 * time.Second

// ErrDenied is exported and documented by package client. No other node or later
// attempt would fix it, so it never comes with [outcome.ErrUnavailable].
var ErrDenied = errors.New("access denied")

// Events tells a session's owner what happens on its connections. Either
// function may be nil, and neither may block.
type Events struct {
	// Request receives what a broker sends unasked.
	Request func(*remoting.Frame)
	// Connection is called when one opens or ends.
	Connection func()
}

// pool keeps one connection to each address, until its context ends.
type pool struct {
	ctx    context.Context
	dialer remoting.Dialer
	events Events

	mu    sync.Mutex // guards peers; held while calling nothing
	peers map[string]*peer
}

// peer is one connection, which all callers share from the time it is dialled.
type peer struct {
	address string
	dialled chan struct{} // closed once conn or err is set
	conn    *remoting.Conn
	err     error

	broker atomic.Pointer[string] // the broker name of the node that answers, once it has been asked
}

func newPool(ctx context.Context, dialer remoting.Dialer, events Events) *pool {
	return &pool{ctx: ctx, dialer: dialer, events: events, peers: map[string]*peer{}}
}

// call sends a request and waits for the reply, whatever its code, unless it is a
// denial. A node that lets timeout pass loses its connection: that may be dead with
// no sign of it.
func (p *pool) call(ctx context.Context, address string, request *remoting.Frame, timeout time.Duration) (*remoting.Frame, error) {
	known, err := p.connect(ctx, address)
	if err != nil {
		return nil, outcome.Mark(err, transport.ErrNotSent)
	}
	return known.call(ctx, request, timeout)
}

func (p *peer) call(ctx context.Context, request *remoting.Frame, timeout time.Duration) (*remoting.Frame, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := p.conn.Call(limited, request)
	switch {
	case err == nil && reply.Code == transport.ReplyNoPermission && transport.IsDenial(reply.Err()):
		return nil, outcome.Mark(reply.Err(), ErrDenied)
	case err == nil:
		return reply, nil
	case limited.Err() != nil && ctx.Err() == nil:
		p.conn.Close()
		// The caller's deadline has not passed, so the error must not say so.
		silence := fmt.Errorf("%s gave no reply for %s", p.address, timeout.Round(time.Second))
		if errors.Is(err, transport.ErrNotSent) {
			return nil, outcome.Mark(silence, transport.ErrNotSent)
		}
		return nil, silence
	case ctx.Err() == nil:
		return nil, fmt.Errorf("%s: %w", p.address, err)
	default:
		return nil, err
	}
}

func (p *pool) connect(ctx context.Context, address string) (*peer, error) {
	p.mu.Lock()
	known := p.peers[address]
	if known == nil || known.ended() {
		known = &peer{address: address, dialled: make(chan struct{})}
		p.peers[address] = known
		go p.keep(address, known)
	}
	p.mu.Unlock()

	select {
	case <-known.dialled:
		return known, known.err
	case <-ctx.Done():
		return nil, fmt.Errorf("connect to %s: %w", address, ctx.Err())
	}
}

// keep dials a peer, and owns its connection until that or the pool ends.
func (p *pool) keep(address string, known *peer) {
	ctx, cancel := context.WithTimeout(p.ctx, dialTimeout)
	defer cancel()
	known.conn, known.err = p.dialer.Dial(ctx, address, p.events.Request)
	if errors.Is(known.err, context.DeadlineExceeded) {
		known.err = fmt.Errorf("%s accepted no connection for %s", address, dialTimeout)
	}
	if known.err != nil {
		close(known.dialled)
		return
	}
	p.announce()
	close(known.dialled)
	select {
	case <-known.conn.Done():
		p.announce()
	case <-p.ctx.Done():
		known.conn.Close()
	}
}

func (p *pool) announce() {
	if p.events.Connection != nil {
		p.events.Connection()
	}
}

func (p *peer) ended() bool {
	select {
	case <-p.dialled:
		return p.err != nil || p.conn.Err() != nil
	default:
		return false
	}
}
