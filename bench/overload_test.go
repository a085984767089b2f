package bench

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	floodConnections = 300
	floodInterval    = 20 * time.Second
)

// BenchmarkOverload floods three nodes with clients that ask again as soon as they
// are answered. It reports the nodes' memory, their elections, and how long one
// more client waits for the answer to a send. Run it with -benchtime 1x.
func BenchmarkOverload(b *testing.B) {
	sendOf := func(size int) *remoting.Frame {
		return rig.SendRequest(remoting.QueueHeader{Topic: topic}, "id", 0, make([]byte, size))
	}
	for _, c := range []struct {
		name    string
		depth   int // requests under way on each connection
		request *remoting.Frame
	}{
		{"sends-4MiB", 1, sendOf(4 << 20)},
		{"sends-64KiB", 32, sendOf(64 << 10)},
		{"sends-1KiB", 32, sendOf(1 << 10)},
		{"routes", 32, remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: topic}, nil)},
	} {
		b.Run(c.name, func(b *testing.B) { overload(b, c.depth, c.request, sendOf(1<<10)) })
	}
}

func overload(b *testing.B, depth int, flood, probe *remoting.Frame) {
	b.ReportMetric(0, "ns/op")
	cluster := rig.Start(b, rig.Options{})
	require.NoError(b, cluster.CreateTopic(b.Context(), topic, 1))
	dial := func(i int) *remoting.Conn {
		conn, err := remoting.Dial(b.Context(), cluster.Nodes[i%len(cluster.Nodes)].Addr(), nil)
		require.NoError(b, err)
		b.Cleanup(conn.Close)
		return conn
	}
	elections := func() (count int) {
		for _, n := range cluster.Nodes {
			count += strings.Count(n.Log(), `"self": true`)
		}
		return count
	}
	electionsBefore := elections()

	// All connect first: dialling in a flood can take as long as the flood.
	bystander, conns := dial(0), make([]*remoting.Conn, floodConnections)
	for i := range conns {
		conns[i] = dial(i)
	}

	flooding, stop := context.WithTimeout(b.Context(), floodInterval)
	defer stop()
	var clients errgroup.Group
	var done, busy, failed atomic.Int64
	for _, conn := range conns {
		for range depth {
			clients.Go(func() error {
				for {
					switch reply, err := conn.Call(flooding, flood); {
					case flooding.Err() != nil:
						return nil
					case err != nil:
						return err
					case reply.Code == transport.ReplySuccess:
						done.Add(1)
					case reply.Code == transport.ReplyBusy:
						busy.Add(1)
					default:
						failed.Add(1)
					}
				}
			})
		}
	}
	var waits []time.Duration
	for ; flooding.Err() == nil; time.Sleep(10 * time.Millisecond) {
		began := time.Now()
		_, err := bystander.Call(b.Context(), probe)
		require.NoError(b, err)
		waits = append(waits, time.Since(began))
	}
	require.NoError(b, clients.Wait())

	reportSpread(b, "", waits)
	b.ReportMetric(float64(done.Load())/floodInterval.Seconds(), "done/s")
	b.ReportMetric(float64(busy.Load())/floodInterval.Seconds(), "busy/s")
	b.ReportMetric(float64(failed.Load()), "failed")
	b.ReportMetric(float64(elections()-electionsBefore), "elections")
	b.ReportMetric(largestMiB(b, cluster, "VmHWM"), "peak-rss-MiB")
}
