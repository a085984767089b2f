package usertest

import (
	"bufio"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// proxy stands between clients and one node, and lets a test see and spoil
// their exchanges. The tests that share one do not run in parallel.
type proxy struct {
	listener net.Listener
	target   string
	rules    atomic.Pointer[rules]
}

// rules may each be nil.
type rules struct {
	// answer returns a reply to give in the node's place, or nil.
	answer func(request *remoting.Frame) *remoting.Frame
	// cut sees each of the node's replies, and may break the connection before it.
	cut func(request, reply *remoting.Frame) bool
}

// newProxy has a node, which has not started yet, advertise a new proxy.
func newProxy(node *rig.Node) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, target: node.Addr()}
	node.Args = append(node.Args, "--advertise", p.addr())
	p.rules.Store(new(rules))
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(near)
		}
	}()
	return p, nil
}

func (p *proxy) addr() string { return p.listener.Addr().String() }

func (p *proxy) close() { _ = p.listener.Close() }

// apply puts r in force until the test ends.
func (p *proxy) apply(t *testing.T, r rules) {
	p.rules.Store(&r)
	t.Cleanup(func() { p.rules.Store(new(rules)) })
}

func (p *proxy) serve(near net.Conn) {
	defer func() { _ = near.Close() }()
	far, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	var requests sync.Map // by opaque
	go func() {
		defer func() { _ = far.Close() }()
		eachFrame(near, func(request *remoting.Frame) bool {
			if answer := p.rules.Load().answer; answer != nil {
				if reply := answer(request); reply != nil {
					return writeFrame(near, reply)
				}
			}
			requests.Store(request.Opaque, request)
			return writeFrame(far, request)
		})
	}()
	eachFrame(far, func(f *remoting.Frame) bool {
		request, known := requests.LoadAndDelete(f.Opaque)
		if cut := p.rules.Load().cut; cut != nil && known && f.IsReply() && cut(request.(*remoting.Frame), f) {
			return false
		}
		return writeFrame(near, f)
	})
}

func eachFrame(conn net.Conn, handle func(*remoting.Frame) bool) {
	for r := bufio.NewReader(conn); ; {
		if f, err := remoting.ReadFrame(r); err != nil || !handle(f) {
			return
		}
	}
}

func writeFrame(conn net.Conn, f *remoting.Frame) bool {
	encoded, err := f.Encode()
	if err == nil {
		_, err = conn.Write(encoded)
	}
	return err == nil
}

func isSend(f *remoting.Frame) bool {
	return f.Code == remoting.RequestSendCompact || f.Code == remoting.RequestSendBatch
}

func refusal(request *remoting.Frame, code transport.Code) *remoting.Frame {
	return request.ErrorReply(transport.Errorf(code, "the proxy says no"))
}

// startBehindProxy starts a node and its proxy, for one test alone.
func startBehindProxy(t *testing.T, conf string) *proxy {
	cluster := rig.Prepare(t, rig.Options{Nodes: 1, Conf: conf})
	p, err := newProxy(cluster.Nodes[0])
	require.NoError(t, err)
	t.Cleanup(p.close)
	require.NoError(t, cluster.Start(t.Context()))
	return p
}
