package forward

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode"
)

// A relay is the one connection from a node to a leader. Each session has a stream of
// its own on it, with a window of its own. So a session's requests stay in order, and
// a client that does not read its replies holds up no other.

// openingStreams bounds the streams that a node is opening at once, as all of its
// sessions do after an election. It is within yamux's backlog, so none waits there.
const openingStreams = 128

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard // a relay's end shows in the requests that it carried
	config.KeepAliveInterval = 2 * time.Second
	config.StreamCloseTimeout = time.Second // the other end may have stopped reading
	config.MaxStreamWindowSize = 1 << 20
	return config
}

// destination is a node, until it no longer leads.
type destination struct {
	leader  raftnode.Member
	changed <-chan struct{}
}

// relayPool has this node's relays.
type relayPool struct {
	dial    func(context.Context, raftnode.Member) (net.Conn, error)
	opening chan struct{}
	ctx     context.Context
	close   context.CancelFunc

	mu     sync.Mutex
	relays map[destination]*relay
}

type relay struct {
	dialled chan struct{} // closed once the fields below are set
	mux     *yamux.Session
	err     error
}

func newRelayPool(dial func(context.Context, raftnode.Member) (net.Conn, error)) *relayPool {
	p := &relayPool{dial: dial, opening: make(chan struct{}, openingStreams), relays: make(map[destination]*relay)}
	p.ctx, p.close = context.WithCancel(context.Background())
	return p
}

// open returns a link for one session.
func (p *relayPool) open(ctx context.Context, to destination, hello core.Hello, notifier core.Notifier) (core.Link, error) {
	r := p.relayTo(to)
	select {
	case <-r.dialled:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.err != nil {
		return nil, r.err
	}
	select {
	case p.opening <- struct{}{}:
		defer func() { <-p.opening }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s, err := r.mux.OpenStream()
	if err != nil {
		return nil, err
	}
	return openRemoteLink(ctx, &stream{Stream: s}, hello, notifier)
}

func (p *relayPool) relayTo(to destination) *relay {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.relays[to] == nil {
		p.relays[to] = &relay{dialled: make(chan struct{})}
		go p.maintain(to, p.relays[to])
	}
	return p.relays[to]
}

// maintain keeps a relay in the pool for as long as it is of use.
func (p *relayPool) maintain(to destination, r *relay) {
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.relays, to)
	}()
	var socket net.Conn
	if socket, r.err = p.dial(p.ctx, to.leader); r.err == nil {
		r.mux, r.err = yamux.Client(socket, muxConfig())
	}
	close(r.dialled)
	if r.err != nil {
		ctxtime.Sleep(p.ctx, reconnectInterval) // so that a node's sessions share one attempt
		return
	}
	select {
	case <-to.changed:
	case <-r.mux.CloseChan():
	case <-p.ctx.Done():
	}
	closeWhenSettled(r.mux)
}

// closeWhenSettled lets the sessions get their last replies, and end their streams.
func closeWhenSettled(mux *yamux.Session) {
	for deadline := time.Now().Add(settleTimeout); !mux.IsClosed() && mux.NumStreams() > 0 && time.Now().Before(deadline); {
		time.Sleep(reconnectInterval)
	}
	_ = mux.Close() // it reports no error
}

// serveRelay is the end of a relay on the leader.
func (f *Forwarder) serveRelay(ctx context.Context, socket net.Conn) {
	mux, _ := yamux.Server(socket, muxConfig()) // it fails only for a bad configuration
	defer context.AfterFunc(ctx, func() { closeWhenSettled(mux) })()
	var streams sync.WaitGroup
	defer streams.Wait()
	for {
		s, err := mux.AcceptStream()
		if err != nil {
			_ = mux.Close() // the other node deals with a lost relay
			return
		}
		streams.Go(func() { f.serveRemoteLink(ctx, &stream{Stream: s}) })
	}
}

// stream closes as a socket does: at once, and in both directions. yamux's own Close
// ends only the writing, and waits if the relay is congested.
type stream struct {
	*yamux.Stream

	mu     sync.Mutex // orders the changes of the read deadline
	closed bool
}

func (s *stream) Read(p []byte) (int, error) {
	s.Shrink() // or each idle session would keep the buffer of its largest burst
	return s.Stream.Read(p)
}

func (s *stream) SetReadDeadline(t time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	return s.Stream.SetReadDeadline(t)
}

func (s *stream) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		go func() { _ = s.Stream.Close() }() // it reports no error
	}
	s.closed = true
	return s.SetDeadline(time.Now())
}
