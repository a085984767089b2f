package frontend

import (
	"context"
	"net"
	"time"

	"github.com/tminusmq/tminus/broker/internal/leader"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// A relay is a Remoting connection on the peer port that stands for one client
// connection. It opens with a hello, and is tied to the term that accepted that.
// Fields and bodies pass unchanged; each request gets a reply, even a one-way
// one, so that the node that sent it learns whether it must go to another leader.

const (
	helloTimeout = time.Second
	relayTimeout = 30 * time.Second
)

// relayLink is the end of a relay on the client's node.
type relayLink struct {
	upstream, client *remoting.Conn
	ctx              context.Context
	cancel           context.CancelFunc
}

// dialRelay returns errLeaderFull if the leader has no room for the relay, and
// errNoLeader if it cannot be reached or does not serve yet.
func (s *session) dialRelay(ctx context.Context, to raftnode.Member) (link, error) {
	if s.relayDials.Acquire(ctx, 1) != nil {
		return nil, errNoLeader
	}
	defer s.relayDials.Release(1)
	// There is room for each client's relay, once those from when this node led have ended.
	if !s.relays.TryAcquire(1) {
		return nil, errNoLeader
	}
	socket, err := s.cluster.Replica().Dial(ctx, raftnode.ServiceRelay, to)
	if err != nil {
		s.relays.Release(1)
		return nil, errNoLeader
	}
	l := &relayLink{upstream: remoting.NewConn(socket), client: s.conn}
	l.ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer s.relays.Release(1)
		_ = l.upstream.Serve(l.passToClient) // its calls fail with the cause
	}()

	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	reply, err := l.upstream.Call(ctx, remoting.NewRequest(leader.RequestHello, nil, remoting.EncodeBody(s.hello())))
	if err == nil && reply.Code == transport.ReplySuccess {
		return l, nil
	}
	l.close()
	if err == nil && reply.Code == transport.ReplyBusy {
		return nil, errLeaderFull
	}
	return nil, errNoLeader
}

// passToClient passes on a request of the leader's own, and any reply to it.
func (l *relayLink) passToClient(request *remoting.Frame) {
	switch {
	case request.IsReply(): // to a request that has been given up
	case request.IsOneWay():
		_ = l.client.Notify(request) // if the client has gone, it needs no notice
	default:
		l.client.Go(request, relayTimeout, func(reply *remoting.Frame, err error) {
			if err != nil {
				reply = request.ErrorReply(err)
			}
			reply.Opaque = request.Opaque
			_ = l.upstream.Send(reply) // the leader's call ends with the relay
		})
	}
}

func (l *relayLink) send(request *remoting.Frame, done func(*remoting.Frame, error)) {
	compact := *request
	compact.Form = remoting.FormBinary // the leader has enough to do without parsing JSON
	l.upstream.Go(&compact, relayTimeout, func(reply *remoting.Frame, err error) {
		if err == nil {
			// This stops the reading of one relay, which passes a slow client's
			// back-pressure on to the leader.
			_ = l.client.WaitWritable(l.ctx)
		}
		done(reply, err)
	})
}

func (l *relayLink) broken() <-chan struct{} { return l.upstream.Done() }

func (l *relayLink) close() {
	l.cancel()
	l.upstream.Close()
}

// refuseRelay answers a hello with "busy", so that the other node can tell its client why.
func refuseRelay(socket net.Conn) {
	defer socket.Close() //nolint:errcheck // if the reply is lost, the other node asks again
	if socket.SetDeadline(time.Now().Add(helloTimeout)) != nil {
		return
	}
	if hello, err := remoting.ReadFrame(socket); err == nil {
		reply, _ := hello.Reply(transport.ReplyBusy, nil, nil).Encode() // it is not too large
		_, _ = socket.Write(reply)
	}
}

// serveRelay is the end of a relay on the leader.
func (f *Frontend) serveRelay(ctx context.Context, socket net.Conn) {
	conn := remoting.NewConn(socket)
	// After a handover the other node ends the relay, once it has every reply.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-conn.Done():
		case <-time.After(settleTimeout):
			conn.Close()
		}
	})()
	reply := func(frame *remoting.Frame) { _ = conn.Send(frame) } // the other node deals with a lost reply

	var client *leader.Client
	_ = conn.Serve(func(request *remoting.Frame) { // likewise with a lost relay
		if request.IsReply() {
			return // to a question that the leader has given up
		}
		if client != nil {
			_ = conn.WaitWritable(ctx)
			client.Handle(request, reply)
			return
		}
		var hello leader.Hello
		l := f.leader.Load()
		if l == nil || isClosed(l.Done()) || request.Code != leader.RequestHello || request.DecodeBody(&hello) != nil {
			reply(request.Reply(leader.ReplyNotLeader, nil, nil))
			return
		}
		client = l.Attach(hello, conn)
		reply(request.Reply(transport.ReplySuccess, nil, nil))
	})
	if client != nil {
		client.Detach()
	}
}
