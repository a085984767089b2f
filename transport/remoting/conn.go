package remoting

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/tminusmq/tminus/transport"
)

// idleTimeout is how long a connection may stay silent. Stock clients keep
// the same limit, and send a heartbeat every 30 s.
const idleTimeout = 120 * time.Second

// Conn carries frames in both directions. Its methods are safe for concurrent
// use, and frames leave in the order of the calls that queued them.
type Conn struct {
	socket net.Conn
	out    *outbox
	ctx    context.Context // ends when the connection does
	cancel context.CancelCauseFunc

	credentials Credentials // sign each request, unless they are zero
	intake      Intake

	mu         sync.Mutex // guards the fields below; held while calling nothing
	calls      map[int32]*call
	lastOpaque int32
}

type call struct {
	done   func(*Frame, error)
	expiry *time.Timer
}

// NewConn takes over socket. The caller must run [Conn.Serve].
func NewConn(socket net.Conn) *Conn {
	c := &Conn{
		socket: socket,
		out:    newOutbox(),
		calls:  make(map[int32]*call),
		// Stock clients match replies across all of their connections.
		// A random start keeps the requests of different nodes apart.
		lastOpaque: rand.Int32(),
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

// LimitIntake says which bodies are read. Call it before Serve, or from its handler.
func (c *Conn) LimitIntake(intake Intake) { c.intake = intake }

// Serve moves frames until the connection ends, and returns why it did. It
// passes handle each frame that is not the reply to a waiting call, one at a
// time and in order; nothing more is read until handle returns.
func (c *Conn) Serve(handle func(*Frame)) error {
	var writer sync.WaitGroup
	writer.Go(func() { c.fail(c.out.drainTo(c.ctx, c.socket)) })
	c.fail(c.readLoop(handle))
	writer.Wait()

	c.mu.Lock()
	calls := c.calls
	c.calls = nil
	c.mu.Unlock()
	for _, waiting := range calls {
		waiting.expiry.Stop()
		waiting.done(nil, c.Err())
	}
	return c.Err()
}

func (c *Conn) readLoop(handle func(*Frame)) error {
	r := bufio.NewReaderSize(idleReader{c.socket}, 16<<10)
	for {
		f, err := c.intake.readFrame(r)
		if err != nil {
			return err
		}
		if f.IsReply() && !f.shed && c.finish(f.Opaque, f, nil) {
			continue
		}
		if handle != nil {
			handle(f)
		}
	}
}

type idleReader struct{ net.Conn }

func (r idleReader) Read(p []byte) (int, error) {
	if err := r.SetReadDeadline(time.Now().Add(idleTimeout)); err != nil {
		return 0, err
	}
	return r.Conn.Read(p)
}

// Send queues f without waiting. f's body must not change afterwards. A peer
// that lets too much pile up loses its connection; see [Conn.WaitWritable].
func (c *Conn) Send(f *Frame) error {
	if c.credentials.User != "" && !f.IsReply() {
		f = c.credentials.Sign(f)
	}
	head, err := f.encodeHead()
	if err != nil {
		return fmt.Errorf("%w: %w", transport.ErrNotSent, err)
	}
	if c.Err() == nil {
		if c.out.add(head, f.Body) {
			return nil
		}
		c.fail(errors.New("the peer has stopped reading"))
	}
	return fmt.Errorf("%w: %w", transport.ErrNotSent, c.Err())
}

// Notify queues a one-way request. It goes in the JSON form, since a server cannot
// choose who hears its notices, and the C++ client reads no other.
func (c *Conn) Notify(request *Frame) error {
	oneWay := *request
	oneWay.Form = FormJSON
	oneWay.flags |= flagOneWay
	return c.Send(&oneWay)
}

// Go queues a request, and calls done exactly once: with the reply, whatever
// its code, or with an error that wraps [transport.ErrNotSent], [transport.ErrExpired] or
// [transport.ErrClosed]. done must not block, and may run before Go returns.
func (c *Conn) Go(request *Frame, timeout time.Duration, done func(*Frame, error)) {
	c.start(request, timeout, done)
}

func (c *Conn) start(request *Frame, timeout time.Duration, done func(*Frame, error)) (opaque int32) {
	c.mu.Lock()
	if err := c.Err(); err != nil {
		c.mu.Unlock()
		done(nil, fmt.Errorf("%w: %w", transport.ErrNotSent, err))
		return 0
	}
	c.lastOpaque++
	opaque = c.lastOpaque
	code := request.Code // so that the call does not keep the body
	c.calls[opaque] = &call{done: done, expiry: time.AfterFunc(timeout, func() {
		c.finish(opaque, nil, fmt.Errorf("request %d to %s: %w", code, c.RemoteAddr(), transport.ErrExpired))
	})}
	c.mu.Unlock()

	numbered := *request
	numbered.Opaque, numbered.flags = opaque, 0
	if err := c.Send(&numbered); err != nil {
		c.finish(opaque, nil, err)
	}
	return opaque
}

// Call sends a request and waits for the reply, whatever its code.
func (c *Conn) Call(ctx context.Context, request *Frame) (reply *Frame, err error) {
	if err := c.WaitWritable(ctx); err != nil {
		return nil, fmt.Errorf("%w: %w", transport.ErrNotSent, err)
	}
	finished := make(chan struct{})
	opaque := c.start(request, idleTimeout, func(f *Frame, e error) {
		reply, err = f, e
		close(finished)
	})
	select {
	case <-finished:
	case <-ctx.Done():
		c.finish(opaque, nil, fmt.Errorf("request %d to %s: %w: %w", request.Code, c.RemoteAddr(), transport.ErrExpired, ctx.Err()))
		<-finished
	}
	return reply, err
}

// finish ends a call, and reports whether it was still waiting.
func (c *Conn) finish(opaque int32, reply *Frame, err error) bool {
	c.mu.Lock()
	waiting, ok := c.calls[opaque]
	delete(c.calls, opaque)
	c.mu.Unlock()
	if ok {
		waiting.expiry.Stop()
		waiting.done(reply, err)
	}
	return ok
}

// WaitWritable waits until the peer has read most of what is queued. Whoever
// produces frames faster than the peer may read them calls it first.
func (c *Conn) WaitWritable(ctx context.Context) error {
	return c.waitBacklog(ctx, softBacklogBytes)
}

// Flush waits until everything that is queued has been written to the socket.
func (c *Conn) Flush(ctx context.Context) error { return c.waitBacklog(ctx, 0) }

func (c *Conn) waitBacklog(ctx context.Context, maxBytes int) error {
	for ctx.Err() == nil && c.Err() == nil {
		progress := c.out.above(maxBytes)
		if progress == nil {
			return nil
		}
		select {
		case <-progress:
		case <-ctx.Done():
		case <-c.Done():
		}
	}
	return errors.Join(ctx.Err(), c.Err())
}

// Close ends the connection at once, and drops what is still queued.
func (c *Conn) Close() { c.fail(net.ErrClosed) }

func (c *Conn) fail(cause error) {
	c.cancel(fmt.Errorf("%w: %w", transport.ErrClosed, cause))
	_ = closeAtOnce(c.socket) // the first cause is the one worth reporting
}

// Done is closed when the connection ends.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err returns nil until the connection ends, then an error that wraps
// [transport.ErrClosed] and the cause.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// RemoteAddr returns the peer's address.
func (c *Conn) RemoteAddr() net.Addr { return c.socket.RemoteAddr() }
