package bench

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// flood is connections that repeat one request. They are spread over the nodes.
type flood struct {
	request *remoting.Frame
	conns   []*remoting.Conn
	depth   int // the most that one has under way

	mu       sync.Mutex // guards the fields below
	done     int
	failures []error
	refusals []time.Duration // how long each took
}

// dialFlood connects first, since dialling in a flood can take as long as the flood.
func dialFlood(b *testing.B, cluster *rig.Cluster, request *remoting.Frame, connections, depth int) *flood {
	f := &flood{request: request, depth: depth}
	for i := range connections {
		f.conns = append(f.conns, dial(b, cluster.Nodes[i%len(cluster.Nodes)]))
	}
	return f
}

func dial(b *testing.B, n *rig.Node) *remoting.Conn {
	conn, err := remoting.Dial(b.Context(), n.Addr(), nil)
	require.NoError(b, err)
	b.Cleanup(conn.Close)
	return conn
}

// run offers requests at a rate, or as fast as they are answered if that is 0. A connection that
// is at its depth falls behind, and catches up when it can. It returns how many were done a second.
func (f *flood) run(perSecond float64, duration time.Duration) float64 {
	f.done, f.failures, f.refusals = 0, nil, nil
	var every time.Duration
	if perSecond > 0 {
		every = time.Duration(float64(len(f.conns)) / perSecond * float64(time.Second))
	}
	start := time.Now()
	end := start.Add(duration)
	var clients sync.WaitGroup
	for i, conn := range f.conns {
		first := start.Add(every * time.Duration(i) / time.Duration(len(f.conns)))
		clients.Go(func() { f.offer(conn, first, every, end) })
	}
	clients.Wait()
	return float64(f.done) / duration.Seconds()
}

func (f *flood) offer(conn *remoting.Conn, next time.Time, every time.Duration, end time.Time) {
	underWay := make(chan struct{}, f.depth)
	for ; next.Before(end) && time.Now().Before(end) && conn.Err() == nil; next = next.Add(every) {
		time.Sleep(time.Until(next))
		underWay <- struct{}{}
		began := time.Now()
		conn.Go(f.request, rig.WaitLimit, func(reply *remoting.Frame, err error) {
			if err == nil {
				err = reply.Err()
			}
			f.count(err, began, end)
			<-underWay
		})
	}
	for range f.depth {
		underWay <- struct{}{}
	}
}

func (f *flood) count(err error, began, end time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch now := time.Now(); {
	case err != nil && transport.CodeOf(err) != transport.ReplyBusy:
		f.failures = append(f.failures, err)
	case now.After(end):
	case err != nil:
		f.refusals = append(f.refusals, now.Sub(began))
	default:
		f.done++
	}
}
