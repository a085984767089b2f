// Package peer calls the servers of one cluster by their addresses, and repeats
// a call while its cause may pass. So every request must be safe to repeat.
package peer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	dialTimeout = 3 * time.Second
	callTimeout = 15 * time.Second
)

// Pool has one connection to each address. It is safe for concurrent use.
type Pool struct {
	dialer remoting.Dialer

	mu    sync.Mutex // guards conns
	conns map[string]*remoting.Conn
}

// NewPool connects to nothing yet.
func NewPool(dialer remoting.Dialer) *Pool {
	return &Pool{dialer: dialer, conns: map[string]*remoting.Conn{}}
}

// Close closes the connections.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
}

// Call tries the addresses in turn. A reply other than success comes with its error.
// If no server could answer, the error matches [outcome.ErrUnavailable].
func (p *Pool) Call(ctx context.Context, addresses []string, request *remoting.Frame) (reply *remoting.Frame, err error) {
	attempts := 0
	var last error
	err = outcome.Retry(ctx, func(ctx context.Context) error {
		reply, last = p.try(ctx, addresses[attempts%len(addresses)], request)
		attempts++
		if errors.Is(last, outcome.ErrUnavailable) {
			return last
		}
		return nil
	})
	if err != nil {
		return nil, outcome.Mark(err, outcome.ErrUnavailable)
	}
	return reply, last
}

// Ask is [Pool.Call] for a request that is answered with JSON. An empty body is the zero value.
func Ask[T any](ctx context.Context, p *Pool, addresses []string, request *remoting.Frame) (answer T, _ error) {
	reply, err := p.Call(ctx, addresses, request)
	if err == nil && len(reply.Body) > 0 {
		err = remoting.DecodeReply(reply, &answer)
	}
	return answer, err
}

func (p *Pool) try(ctx context.Context, address string, request *remoting.Frame) (*remoting.Frame, error) {
	conn, err := p.connect(ctx, address)
	if err != nil {
		return nil, outcome.Mark(err, outcome.ErrUnavailable)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := conn.Call(ctx, request)
	if err != nil {
		return nil, outcome.Mark(fmt.Errorf("%s: %w", address, err), outcome.ErrUnavailable)
	}
	if err := outcome.WithCause(reply.Err()); errors.Is(err, outcome.ErrUnavailable) {
		return nil, err
	}
	return reply, reply.Err()
}

func (p *Pool) connect(ctx context.Context, address string) (*remoting.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if conn := p.conns[address]; conn != nil && conn.Err() == nil {
		return conn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := p.dialer.Dial(ctx, address, nil)
	if err == nil {
		p.conns[address] = conn
	}
	return conn, err
}
