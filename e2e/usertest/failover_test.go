package usertest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
)

// ledger checks that orderly handlers see each key's numbers in order, one
// handler at a time. A repeat is allowed, as after a commit that was lost.
type ledger struct {
	t *testing.T

	mu      sync.Mutex
	next    map[string]int
	busy    map[string]bool
	handled int
}

func (l *ledger) handle(_ context.Context, m *client.Message) error {
	number, err := strconv.Atoi(string(m.Body))
	l.mu.Lock()
	assert.False(l.t, l.busy[m.Tag], "two handlers have key %s", m.Tag)
	assert.LessOrEqual(l.t, number, l.next[m.Tag], "key %s skipped ahead", m.Tag)
	l.busy[m.Tag] = true
	l.mu.Unlock()

	time.Sleep(time.Millisecond) // work, during which a second handler could show itself

	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy[m.Tag] = false
	if number == l.next[m.Tag] {
		l.next[m.Tag]++
		l.handled++
	}
	return err
}

func (l *ledger) await(count int) {
	eventually(l.t, fmt.Sprintf("%d messages are handled", count), func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.handled >= count
	})
}

func TestOrderHoldsThroughFailovers(t *testing.T) {
	t.Parallel()
	const topic, group, perRound = "orders", "billing", 40
	keys := []string{"a", "b", "c", "d"}
	cluster := rig.Start(t, rig.Options{})
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)

	// Each client knows only the node that is about to die.
	producer := connect(t, leader.Addr())
	require.NoError(t, producer.CreateTopic(t.Context(), topic, 4))
	l := &ledger{t: t, next: map[string]int{}, busy: map[string]bool{}}
	consume(t, connect(t, leader.Addr()), topic, group, l.handle, client.Orderly())

	sent := 0
	round := func(midway func()) {
		ctx, cancel := context.WithTimeout(t.Context(), rig.WaitLimit)
		defer cancel()
		var futures []*client.Future
		for _, body := range numbers(sent, sent+perRound) {
			for _, key := range keys {
				futures = append(futures, producer.SendAsync(ctx, topic, []byte(body), client.OrderKey(key), client.Tag(key)))
			}
		}
		sent += perRound
		<-futures[len(futures)/8].Done()
		midway()
		awaitAll(t, futures)
		l.await(sent * len(keys))
	}
	var leave func()
	round(func() { leave = consume(t, connect(t, cluster.Addrs()...), topic, group, l.handle, client.Orderly()) })
	round(leader.Kill)

	require.NoError(t, cluster.Start(t.Context()))
	leader, err = cluster.Leader(t.Context())
	require.NoError(t, err)
	round(func() { require.NoError(t, leader.Pause()) })
	require.NoError(t, leader.Resume())
	round(leave)

	// These four keys have a queue each.
	assert.Equal(t, slices.Repeat(numbers(0, sent), len(keys)), stored(t, cluster, topic))
}

// BenchmarkFailover reports the time from a fault in the leader until a send
// that began after it is acknowledged. Run it with -benchtime 10x.
func BenchmarkFailover(b *testing.B) {
	for name, fault := range map[string]func(*rig.Node) error{
		"kill":  func(n *rig.Node) error { n.Kill(); return nil },
		"pause": (*rig.Node).Pause,
	} {
		b.Run(name, func(b *testing.B) {
			cluster := rig.Start(b, rig.Options{})
			var outages []time.Duration
			for b.Loop() {
				c := connect(b, cluster.Addrs()...)
				send(b, c, "orders", "before")
				leader, err := cluster.Leader(b.Context())
				require.NoError(b, err)
				start := time.Now()
				require.NoError(b, fault(leader))
				send(b, c, "orders", "after")
				outages = append(outages, time.Since(start))
				c.Close()
				leader.Kill()
				require.NoError(b, cluster.Start(b.Context()))
			}
			slices.Sort(outages)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(outages[len(outages)/2].Milliseconds()), "median-ms")
			b.ReportMetric(float64(outages[len(outages)-1].Milliseconds()), "max-ms")
		})
	}
}
