package bench

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

var shrink = flag.Int("shrink", 1, "divide the timer benchmarks' counts by this, to try them out")

const (
	probeTopic = "probe" // for sends that the trickle's consumer must not see
	loadBatch  = 2000
	interval   = 20 * time.Second // of near timers; long enough to hold a snapshot, even with no backlog
	intervals  = 10               // for each of two clusters
	crashes    = 5                // what there is to replay depends on when the last snapshot was
	crashLoad  = 200_000          // the timers sent before each
)

// BenchmarkBacklog reports what far-off timers cost three nodes: resident
// memory, the lateness of near timers in the same topic, and the time from
// kill -9 of all nodes until a send is acknowledged. It measures lateness just
// after loading, and the restart both after that and straight after a full load.
//
// A shared host's speed drifts within minutes by more than a backlog costs. So
// an empty cluster takes turns with the loaded one, and its lateness is reported
// too. Run it with -benchtime 1x.
func BenchmarkBacklog(b *testing.B) {
	for _, millions := range []int{0, 1, 10} {
		b.Run(fmt.Sprintf("%dM", millions), func(b *testing.B) {
			const day = 24 * time.Hour
			empty, emptyClient := startForTimers(b, topic)
			each(b, empty, (*rig.Node).Pause)
			cluster, c := startForTimers(b, topic, probeTopic)
			count := millions * 1_000_000 / *shrink
			took := load(b, c, topic, count, time.Now().Add(day), 30*day)
			b.ReportMetric(float64(count)/took.Seconds(), "loaded/s")

			var lateness, emptyLateness [][]time.Duration
			for range intervals {
				lateness = append(lateness, trickleInterval(b, cluster, c))
				emptyLateness = append(emptyLateness, trickleInterval(b, empty, emptyClient))
			}
			reportIntervals(b, "", lateness)
			reportIntervals(b, "empty-", emptyLateness)
			for unit, field := range map[string]string{"rss-MiB": "VmRSS", "peak-rss-MiB": "VmHWM", "anon-MiB": "RssAnon"} {
				b.ReportMetric(largestMiB(b, cluster, field), unit)
			}

			b.ReportMetric(float64(restart(b, cluster).Milliseconds()), "restart-ms")
			var slowest time.Duration
			for range crashes {
				load(b, c, topic, crashLoad / *shrink, time.Now().Add(day), 30*day)
				count += crashLoad / *shrink
				slowest = max(slowest, restart(b, cluster))
			}
			b.ReportMetric(float64(slowest.Milliseconds()), "loaded-restart-ms")

			pending, err := c.CountPending(b.Context(), topic, client.PendingQuery{})
			require.NoError(b, err)
			require.EqualValues(b, count, pending)
		})
	}
}

// trickleInterval wakes a cluster for an interval of near timers, and returns their
// lateness. It leaves the nodes paused, so their background work delays nobody else.
func trickleInterval(b *testing.B, cluster *rig.Cluster, c *client.Client) []time.Duration {
	each(b, cluster, (*rig.Node).Resume)
	defer each(b, cluster, (*rig.Node).Pause)
	near := startTrickle(b, c, topic)
	end := time.Now().Add(interval)
	near.run(func() bool { return time.Now().Before(end) })
	return near.finish(end.Add(trickleLead))
}

func each(b *testing.B, cluster *rig.Cluster, do func(*rig.Node) error) {
	for _, node := range cluster.Nodes {
		require.NoError(b, do(node))
	}
}

// BenchmarkBurst reports the lateness of a trickle of timers in one topic while
// 500,000 fall due within a second in another. Run it with -benchtime 1x.
func BenchmarkBurst(b *testing.B) {
	const burstTopic = "burst"
	cluster, c := startForTimers(b, topic, burstTopic, probeTopic)
	count := 500_000 / *shrink

	// The due time is chosen before loading, so a sample shows how long that takes.
	sample := load(b, c, probeTopic, count/10, time.Now().Add(time.Hour), time.Second)
	near := startTrickle(b, c, topic)
	start := time.Now().Add(20*sample + 3*trickleLead)
	load(b, c, burstTopic, count, start, time.Second)
	reportBurst(b, cluster, near, burstTopic, count, start)
}

// reportBurst runs a trickle while so many messages enter a topic from start on.
func reportBurst(b *testing.B, cluster *rig.Cluster, near *trickle, burstTopic string, count int, start time.Time) {
	require.Greater(b, time.Until(start), trickleLead, "loading outlasted its estimate; is the machine quiet?")
	time.Sleep(time.Until(start) - trickleLead)

	var drained time.Time
	draining, done := context.WithCancel(b.Context())
	var watcher errgroup.Group
	watcher.Go(func() error {
		defer done()
		for {
			time.Sleep(100 * time.Millisecond)
			if sum, err := queueLengths(draining, cluster, burstTopic); err != nil || sum >= count {
				drained = time.Now()
				return err
			}
		}
	})
	near.run(func() bool { return draining.Err() == nil })
	require.NoError(b, watcher.Wait())
	reportSpread(b, "", near.finish(drained))
	b.ReportMetric(drained.Sub(start).Seconds(), "drain-s")
	b.ReportMetric(largestMiB(b, cluster, "VmHWM"), "peak-rss-MiB")

	delivered, err := queueLengths(b.Context(), cluster, burstTopic)
	require.NoError(b, err)
	require.Equal(b, count, delivered)
}

const timerQueues = 4

func startForTimers(b *testing.B, topics ...string) (*rig.Cluster, *client.Client) {
	b.ReportMetric(0, "ns/op") // one run is one experiment, whose length says nothing
	cluster := rig.Start(b, rig.Options{Conf: "diskMaxUsedSpaceRatio=100"})
	for _, name := range topics {
		require.NoError(b, cluster.CreateTopic(b.Context(), name, timerQueues))
	}
	c, err := client.New(cluster.Addrs())
	require.NoError(b, err)
	b.Cleanup(c.Close)
	return cluster, c
}

// load sends timers that are due at random within span from first, each with a
// business key of its own, and returns how long that took.
func load(b *testing.B, c *client.Client, topic string, count int, first time.Time, span time.Duration) time.Duration {
	began, body, random := time.Now(), make([]byte, 16), rand.New(rand.NewPCG(1, 1))
	sends, ctx := errgroup.WithContext(b.Context())
	sends.SetLimit(3)
	for sent := 0; sent < count && ctx.Err() == nil; {
		var batch client.Batch
		for ; sent < count && batch.Len() < loadBatch; sent++ {
			batch.Add(body, client.At(first.Add(time.Duration(random.Int64N(int64(span))))), client.Keys("order-"+strconv.Itoa(sent)))
		}
		sends.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, rig.WaitLimit)
			defer cancel()
			_, err := c.SendBatch(ctx, topic, &batch)
			return err
		})
	}
	require.NoError(b, sends.Wait())
	return time.Since(began)
}

func queueLengths(ctx context.Context, cluster *rig.Cluster, topic string) (sum int, err error) {
	for id := range int32(timerQueues) {
		end, err := cluster.MaxOffset(ctx, remoting.QueueHeader{Topic: topic, QueueID: id})
		if err != nil {
			return 0, err
		}
		sum += int(end)
	}
	return sum, nil
}

// restart kills all nodes, and returns the time from starting them again until
// a send is acknowledged.
func restart(b *testing.B, cluster *rig.Cluster) time.Duration {
	cluster.Kill()
	began := time.Now()
	each(b, cluster, (*rig.Node).Start)
	_, err := cluster.Call(b.Context(), rig.SendRequest(remoting.QueueHeader{Topic: probeTopic}, "restart", 0, []byte("x")))
	require.NoError(b, err)
	return time.Since(began)
}
