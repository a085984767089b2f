package raftnode

import (
	"fmt"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	waitLimit = time.Minute
	poll      = 10 * time.Millisecond
)

var orders = command.QueueID{Topic: "orders"}

// group runs nodes in this process, on real disks and sockets. Each start takes
// a new port, so the nodes find each other only through Locate.
type group struct {
	t         *testing.T
	addresses sync.Map // by node id
	running   map[*Node]bool
	logger    *zap.Logger
}

func newGroup(t *testing.T) *group {
	return &group{t: t, running: make(map[*Node]bool), logger: zaptest.NewLogger(t, zaptest.Level(zap.FatalLevel))}
}

func (g *group) config(dir string) Config {
	return Config{
		Dir: dir, Listen: "127.0.0.1:0", Advertise: "127.0.0.1:1",
		Host: func() netip.AddrPort { return netip.MustParseAddrPort("127.0.0.1:9876") }, Now: time.Now,
		Locate: func(id string) []string {
			if address, known := g.addresses.Load(id); known {
				return []string{address.(string)}
			}
			return nil
		},
		SnapshotBytes: 64 << 10, TrailingBytes: 1,
		Logger: g.logger,
	}
}

func (g *group) start(dir string) *Node {
	n, err := Open(g.config(dir))
	require.NoError(g.t, err)
	g.addresses.Store(n.ID(), n.Listener(ServiceProbe).Addr().String())
	g.running[n] = true
	g.t.Cleanup(func() { g.stop(n) })
	return n
}

func (g *group) stop(n *Node) {
	if g.running[n] {
		delete(g.running, n)
		require.NoError(g.t, n.Close())
	}
}

// form bootstraps a group of so many voters.
func (g *group) form(size int) []*Node {
	nodes := []*Node{g.start(g.t.TempDir())}
	require.NoError(g.t, nodes[0].Bootstrap())
	for len(nodes) < size {
		n := g.start(g.t.TempDir())
		g.inSomeTerm(func(term *Term) error { return term.PutMember(Member{ID: n.ID(), Voter: true}) })
		nodes = append(nodes, n)
	}
	return nodes
}

func (g *group) term() (term *Term) {
	require.Eventually(g.t, func() bool {
		for n := range g.running {
			if term = n.Leadership().Term; term != nil && term.Context().Err() == nil {
				return true
			}
		}
		return false
	}, waitLimit, poll)
	return term
}

// inSomeTerm repeats work if a busy machine causes an election in the middle of it.
func (g *group) inSomeTerm(work func(*Term) error) {
	for attempt := 1; ; attempt++ {
		if err := work(g.term()); err == nil || attempt == 10 {
			require.NoError(g.t, err)
			return
		}
	}
}

func (g *group) follower() *Node {
	leader := g.term().node
	for n := range g.running {
		if n != leader {
			return n
		}
	}
	return nil
}

func numbered(i, size int) *command.Send {
	return &command.Send{
		Queue: orders, CreateQueues: 1, IdempotencyKey: fmt.Sprint(i),
		Messages: []command.Message{{Flag: int32(i), Body: make([]byte, size)}},
	}
}

// send stores the messages numbered from one number and below another.
func (g *group) send(from, until, size int) {
	for i := from; i < until; i++ {
		g.inSomeTerm(func(term *Term) error {
			_, err := term.Apply(numbered(i, size))
			return err
		})
	}
}

// requireHolds waits until a node has exactly the messages 0 to count-1, in order.
func (g *group) requireHolds(n *Node, count int) {
	require.Eventually(g.t, func() bool {
		bounds, _ := n.State().View().Bounds(orders)
		return bounds.Max == int64(count)
	}, waitLimit, poll)
	for i := range count {
		page, err := n.State().View().Read(fsm.ReadRequest{Queue: orders, From: int64(i), MaxMessages: 1})
		require.NoError(g.t, err)
		record, _, err := record.Decode(page.Records)
		require.NoError(g.t, err)
		require.EqualValues(g.t, i, record.Flag)
	}
}
