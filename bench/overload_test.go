package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	loads "github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
	"github.com/tminusmq/tminus/transport/remoting"
)

var (
	floodTime = flag.Duration("flood", 10*time.Second, "how long a flood lasts")
	limitMiB  = flag.Int("memory", 0, "give each flooded node a cgroup of so many `MiB`; that needs root")
)

const (
	floodConnections = 300
	overloadFactor   = 10
	topRateTime      = 3 * time.Second
)

// BenchmarkOverload offers three nodes ten times their top rate, which it measures before and after.
// It reports what gets through, what the rest waits for its refusal, the nodes' memory and
// elections, and how a quiet client's sends and timers fare. Run it with -benchtime 1x.
func BenchmarkOverload(b *testing.B) {
	sendOf := func(size int) *remoting.Frame {
		return rig.SendRequest(remoting.QueueHeader{Topic: topic}, "id", 0, make([]byte, size))
	}
	for _, c := range []overload{
		{"sends-4MiB", sendOf(4 << 20), 2, 1},
		{"sends-64KiB", sendOf(64 << 10), 32, 4},
		{"sends-1KiB", sendOf(1 << 10), 256, 64},
		{"routes", remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: topic}, nil), 256, 32},
	} {
		b.Run(c.name, c.run)
	}
}

type overload struct {
	name    string
	request *remoting.Frame

	// What a connection has under way: one to each node for the top rate, and each of the flood.
	topDepth, floodDepth int
}

func (o overload) run(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	cluster := rig.Start(b, rig.Options{Conf: "diskMaxUsedSpaceRatio=100", Customize: func(n *rig.Node) { limitMemory(b, n) }})
	require.NoError(b, cluster.CreateTopic(b.Context(), topic, 1))
	leader, err := cluster.Leader(b.Context())
	require.NoError(b, err)
	electionsBefore := elections(cluster)
	steady := dialFlood(b, cluster, o.request, len(cluster.Nodes), o.topDepth)
	excess := dialFlood(b, cluster, o.request, floodConnections, o.floodDepth)
	atFollower := dial(b, cluster.Nodes[(leader.Index+1)%len(cluster.Nodes)])
	top := steady.run(0, topRateTime)

	var timers loads.Result
	var relayed []time.Duration
	var quiet errgroup.Group
	quiet.Go(func() (err error) {
		timers, err = sendTimers(b, leader)
		return err
	})
	quiet.Go(func() (err error) {
		relayed, err = sendQuietly(b, atFollower, time.Now().Add(*floodTime))
		return err
	})
	done := excess.run(overloadFactor*top, *floodTime)
	require.NoError(b, quiet.Wait())
	require.Zero(b, timers.Failed, timers.FirstFailure)
	require.Empty(b, excess.failures[:min(len(excess.failures), 3)])
	top = (top + steady.run(0, topRateTime)) / 2

	b.ReportMetric(top, "top/s")
	b.ReportMetric(100*done/top, "%-of-top")
	b.ReportMetric(float64(len(excess.refusals))/floodTime.Seconds(), "busy/s")
	if len(excess.refusals) > 0 {
		b.ReportMetric(percentileMillis(b, excess.refusals, 99), "busy-p99-ms")
	}
	b.ReportMetric(timers.Latency.P99, "at-leader-p99-ms")
	b.ReportMetric(percentileMillis(b, relayed, 99), "at-follower-p99-ms")
	b.ReportMetric(timers.Lateness.P99, "timers-p99-ms")
	b.ReportMetric(float64(elections(cluster)-electionsBefore), "elections")
	b.ReportMetric(largestMiB(b, cluster, "VmHWM"), "peak-rss-MiB")
}

func limitMemory(b *testing.B, n *rig.Node) {
	if *limitMiB > 0 {
		limit, err := sandbox.NewMemoryLimit(*limitMiB << 20)
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, limit.Close()) })
		n.Wrapper = limit.Wrapper()
	}
}

func elections(cluster *rig.Cluster) (count int) {
	for _, n := range cluster.Nodes {
		count += strings.Count(n.Log(), `"self": true`)
	}
	return count
}

// sendTimers sends and consumes 20 timers a second, in a process that the flood's does not hold up.
func sendTimers(b *testing.B, n *rig.Node) (result loads.Result, _ error) {
	out, err := exec.CommandContext(b.Context(), n.Binary, "bench", string(loads.TimerLateness),
		"--server", n.Addr(), "--rate", "20", "--duration", floodTime.String(), "--json", "--quiet").Output()
	if err != nil {
		return result, fmt.Errorf("tminus bench: %w: %s", err, out)
	}
	var results []loads.Result
	if err := json.Unmarshal(out, &results); err != nil {
		return result, err
	}
	return results[0], nil
}

// sendQuietly sends 1 KiB at a time, and fails if one is refused.
func sendQuietly(b *testing.B, conn *remoting.Conn, end time.Time) (waits []time.Duration, _ error) {
	send := rig.SendRequest(remoting.QueueHeader{Topic: topic}, "id", 0, make([]byte, 1<<10))
	for ; time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		began := time.Now()
		reply, err := conn.Call(b.Context(), send)
		if err == nil {
			err = reply.Err()
		}
		if err != nil {
			return nil, err
		}
		waits = append(waits, time.Since(began))
	}
	return waits, nil
}
