//go:build interop

package interop

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
)

// TestSDKFailover kills the leader under Java and Python producers and push
// consumers, which have all three addresses and no balancer. Nothing may be lost
// or stored twice. The pauses are only logged, since a busy machine stretches them.
func TestSDKFailover(t *testing.T) {
	t.Parallel()
	kills := 3
	if testing.Short() {
		kills = 1
	}
	on := withSDKs(startTminus(t))
	// Python's SDK connects to the lowest address, so the first kill also cuts its connections.
	makeLeader(t, on.cluster, slices.Min(on.endpoints))

	var loads []*sdkLoad
	for _, with := range []client{javaSDKClient(t), pythonSDKClient()} {
		loads = append(loads, startSDKLoad(on.newScene(t, with, on.launch(t, with))))
	}
	awaitProgress := func() {
		for _, l := range loads {
			l.awaitProgress()
		}
	}
	awaitProgress()
	for range kills {
		leader, err := on.cluster.Leader(t.Context())
		require.NoError(t, err)
		leader.Kill()
		awaitProgress()
		require.NoError(t, on.cluster.Start(t.Context()))
	}
	for _, l := range loads {
		l.stop()
	}
	for _, l := range loads {
		l.check()
	}
}

// makeLeader restarts leaders until the node at address is elected.
func makeLeader(t *testing.T, cluster *rig.Cluster, address string) {
	for {
		leader, err := cluster.Leader(t.Context())
		require.NoError(t, err)
		if leader.Addr() == address {
			return
		}
		leader.Kill()
		require.NoError(t, cluster.Start(t.Context()))
	}
}

// sdkLoad is several senders and a push consumer on one topic.
type sdkLoad struct {
	*sdkScene
	consumer member
	stop     func()
	begun    atomic.Int64 // the number of sends, and the body of the latest

	mu           sync.Mutex // guards the fields below until stop returns
	acknowledged []string
	times        []time.Time // of each acknowledgement
	failures     []error
}

func startSDKLoad(s *sdkScene) *sdkLoad {
	const senders, pace = 4, 40 * time.Millisecond
	l := &sdkLoad{sdkScene: s, consumer: s.join("a", driver.Subscription{})}
	ctx, cancel := context.WithCancel(s.t.Context())
	var sending sync.WaitGroup
	l.stop = func() {
		cancel()
		sending.Wait()
	}
	s.t.Cleanup(l.stop)
	for range senders {
		sending.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pace) {
				l.sendOne()
			}
		})
	}
	return l
}

// sendOne repeats nothing: any second copy is the SDK's own resend.
func (l *sdkLoad) sendOne() {
	body := strconv.FormatInt(l.begun.Add(1), 10)
	_, err := l.tryProduce(driver.Sync, plain(body)...)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.failures = append(l.failures, err)
		return
	}
	l.acknowledged, l.times = append(l.acknowledged, body), append(l.times, time.Now())
}

// awaitProgress waits for deliveries of messages whose sends have not begun yet.
func (l *sdkLoad) awaitProgress() {
	const enough = 100
	before := l.begun.Load()
	l.eventually(l.client.name+" to send and receive", func() bool {
		fresh := slices.DeleteFunc(bodies(l.consumer.deliveries()), func(body string) bool {
			n, err := strconv.ParseInt(body, 10, 64)
			require.NoError(l.t, err)
			return n <= before
		})
		return len(fresh) >= enough
	})
}

// check allows a send that failed to be stored or not.
func (l *sdkLoad) check() {
	records, err := l.on.cluster.ReadTopic(l.t.Context(), l.topic)
	require.NoError(l.t, err)
	stored := storedBodies(records)
	assert.Empty(l.t, missing(l.acknowledged, stored), "%s: acknowledged and not stored", l.client.name)
	assert.Len(l.t, slices.Compact(slices.Sorted(slices.Values(stored))), len(stored), "%s: stored twice", l.client.name)

	var deliveryTimes []time.Time
	for _, d := range l.consumer.deliveries() {
		deliveryTimes = append(deliveryTimes, d.At())
	}
	l.t.Logf("%s: %d sends, of which %d failed %v; the longest pause was %s in sends and %s in deliveries",
		l.client.name, l.begun.Load(), len(l.failures), l.failures[:min(1, len(l.failures))], longestPause(l.times), longestPause(deliveryTimes))

	// A message whose reply died with a node comes when its lease runs out, a minute later.
	l.eventually("every stored message to reach "+l.consumer.name, func() bool {
		return len(missing(stored, bodies(l.consumer.deliveries()))) == 0
	})
}

// missing returns those of want that are not in got.
func missing(want, got []string) []string {
	sorted := slices.Sorted(slices.Values(got))
	return slices.DeleteFunc(slices.Clone(want), func(body string) bool {
		_, found := slices.BinarySearch(sorted, body)
		return found
	})
}

func longestPause(times []time.Time) (longest time.Duration) {
	sorted := slices.SortedFunc(slices.Values(times), time.Time.Compare)
	for i := 1; i < len(sorted); i++ {
		longest = max(longest, sorted[i].Sub(sorted[i-1]))
	}
	return longest.Round(time.Millisecond)
}
