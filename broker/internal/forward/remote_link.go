package forward

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	helloTimeout = time.Second
	callTimeout  = 30 * time.Second
)

// remoteLink is a session with a leader on another node, at the client's end of its stream.
// The stream opens with a hello, and is tied to the term that accepted that.
type remoteLink struct {
	conn     *remoting.Conn
	notifier core.Notifier
	ctx      context.Context
	cancel   context.CancelFunc
}

func openRemoteLink(ctx context.Context, stream net.Conn, hello core.Hello, notifier core.Notifier) (core.Link, error) {
	l := &remoteLink{conn: remoting.NewConn(stream), notifier: notifier}
	l.ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		_ = l.conn.Serve(l.passToClient) // its calls fail with the cause
	}()
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	if err := ask(ctx, l.conn, codeHello, hello, new(core.None)); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *remoteLink) Handle(request core.Request, done func(error)) {
	l.conn.Go(encodeCall(request), callTimeout, func(reply *remoting.Frame, err error) {
		switch {
		case err == nil:
			// This stops the reading of one stream, which passes a slow client's
			// back-pressure on to the leader.
			_ = l.notifier.WaitWritable(l.ctx)
			_, result := request.Fields()
			err = decodeReply(reply, result)
		case !errors.Is(err, transport.ErrNotSent):
			err = core.ErrOutcomeUnknown
		case errors.Is(err, transport.ErrClosed):
			err = core.ErrNotLeader
		}
		done(err)
	})
}

func (l *remoteLink) Done() <-chan struct{} { return l.conn.Done() }

func (l *remoteLink) Close() {
	l.cancel()
	l.conn.Close()
}

// passToClient passes on a notice or a question of the leader's.
func (l *remoteLink) passToClient(frame *remoting.Frame) {
	var notice core.Notice
	var member core.Membership
	var question core.Question
	switch {
	case frame.IsReply(): // to a request that has been given up
	case frame.Code == codeNotice && decoding.Unmarshal(frame.Body, &notice) == nil:
		_ = l.notifier.Notify(notice) // if the client has gone, it needs no notice
	case frame.Code == codeSubscriptions && decoding.Unmarshal(frame.Body, &member) == nil:
		go func() {
			ctx, cancel := context.WithTimeout(l.ctx, callTimeout)
			defer cancel()
			subscriptions, err := l.notifier.Subscriptions(ctx, member)
			answer(l.conn, frame, subscriptions, err)
		}()
	case frame.Code == codeQuestion && decoding.Unmarshal(frame.Body, &question) == nil:
		go func() {
			ctx, cancel := context.WithTimeout(l.ctx, callTimeout)
			defer cancel()
			said, err := core.Ask(ctx, l.notifier, question)
			answer(l.conn, frame, said, err)
		}()
	}
}

// serveRemoteLink is the leader's end of a session's stream.
func (f *Forwarder) serveRemoteLink(ctx context.Context, stream net.Conn) {
	conn := remoting.NewConn(stream)
	var session core.Link
	_ = conn.Serve(func(frame *remoting.Frame) { // the other node deals with a lost stream
		switch {
		case frame.IsReply(): // to a question that has been given up
		case session == nil:
			var hello core.Hello
			err := decoding.Unmarshal(frame.Body, &hello)
			if err == nil {
				session, err = f.openHere(hello, remoteNotifier{conn})
			}
			answer(conn, frame, core.None{}, err)
		default:
			_ = conn.WaitWritable(ctx)
			serveCall(conn, frame, session)
		}
	})
	if session != nil {
		session.Close()
	}
}

func serveCall(conn *remoting.Conn, frame *remoting.Frame, session core.Handler) {
	request, err := decodeCall(frame)
	frame.Body = nil // the request has a copy
	if err != nil {
		answer(conn, frame, nil, err)
		return
	}
	session.Handle(request, func(err error) {
		_, reply := request.Fields()
		answer(conn, frame, reply, err)
	})
}

// remoteNotifier is the way back to a client of another node.
type remoteNotifier struct{ conn *remoting.Conn }

func (n remoteNotifier) Notify(notice core.Notice) error {
	return n.conn.Notify(remoting.NewRequest(codeNotice, nil, encode(notice)))
}

func (n remoteNotifier) Subscriptions(ctx context.Context, member core.Membership) (subscriptions []core.Subscription, _ error) {
	err := ask(ctx, n.conn, codeSubscriptions, member, &subscriptions)
	return subscriptions, err
}

func (n remoteNotifier) Ask(ctx context.Context, question core.Question) (said []byte, _ error) {
	err := ask(ctx, n.conn, codeQuestion, question, &said)
	return said, err
}

func (n remoteNotifier) WaitWritable(ctx context.Context) error { return n.conn.WaitWritable(ctx) }
