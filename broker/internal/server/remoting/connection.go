package remoting

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/server"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

const (
	flushTimeout      = time.Second
	localCallsPerTurn = 8
)

// connection is one client's connection.
type connection struct {
	*Server
	ctx     context.Context // ends when the node stops
	client  *server.Conn
	conn    *wire.Conn
	session *forward.Session

	// Only the goroutine that reads uses these.
	admitted   bool       // it is no longer anonymous
	user       *auth.User // who last proved to know a secret on it
	keyed      keyedSends
	localCalls int
}

func (c *connection) serve() {
	c.conn.LimitIntake(wire.Intake{Room: c.anonymousBytes})
	if c.Guard.Open() {
		c.conn.LimitIntake(c.intake())
	}
	c.session = c.Forwarder.Open(c.ctx, c.BrokerName, c.client.Address, notifier{c.conn, c.BrokerName})
	var closer sync.WaitGroup
	closer.Go(func() {
		<-c.session.Stopped()
		c.closeGently()
	})
	if err := c.conn.Serve(c.receive); errors.Is(err, transport.ErrMalformed) {
		c.Logger.Warn("closed a connection", zap.Stringer("from", c.client.Address), zap.Error(err))
	}
	c.keyed.running.Wait()
	c.session.Close()
	closer.Wait()
}

// intake is that of a client who is let in. What the node has no room for is not kept even for a moment.
func (c *connection) intake() wire.Intake {
	return wire.Intake{Room: c.arrivingBytes, Admit: func(frameBytes int) bool {
		return !errors.Is(c.session.Reserve(frameBytes), forward.ErrBusy)
	}}
}

// closeGently gives the replies that are queued a moment to leave.
func (c *connection) closeGently() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), flushTimeout)
	defer cancel()
	_ = c.conn.Flush(ctx) // the connection is closed either way
	c.conn.Close()
}

func (c *connection) receive(frame *wire.Frame) {
	defer c.session.CancelReservation()
	if frame.IsReply() {
		return // the stock Go client answers even one-way notices
	}
	// A client that does not read its replies is not read either.
	_ = c.conn.WaitWritable(c.ctx) // if that fails, so will the reply
	r := &request{connection: c, frame: frame}
	if frame.IsShed() { // its signature cannot be checked
		c.session.CancelReservation()
		r.refuse(forward.ErrBusy)
		return
	}
	r.signature = frame.Signature()
	if err := r.authenticate(); err != nil {
		r.deny(err)
	} else if handle := handlerOf(frame.Code); handle == nil {
		r.fail(transport.Errorf(transport.ReplyNotSupported, "tminus does not support request code %d", frame.Code))
	} else {
		handle(r)
	}
	// What the node answers itself waits for nothing, so a flood of it would keep all else from running.
	if leaderHandlers[frame.Code] == nil {
		if c.localCalls++; c.localCalls%localCallsPerTurn == 0 {
			runtime.Gosched()
		}
	}
}
