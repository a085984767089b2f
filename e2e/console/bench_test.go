package console

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/stats"
)

const (
	benchTopics  = 5000
	benchGroups  = 100
	benchPending = 1_000_000
	benchLoads   = 5 // of each page
)

// loadedAt resolves to the milliseconds from the start of the navigation until a frame that lacks no data.
const loadedAt = `new Promise((resolve) => {
	const complete = () => document.querySelector('h1') && !document.querySelector('.loading');
	const look = () => (complete() ? resolve(performance.now()) : requestAnimationFrame(look));
	look();
})`

// BenchmarkPages reports how long each page takes to load from a follower of three nodes,
// with an empty cache. Run it with -benchtime 1x.
func BenchmarkPages(b *testing.B) {
	need(b, browser.Programs...)
	s := sceneOf(b, rig.Start(b, rig.Options{}))
	s.fill(b)
	const duringBulkChange = "topic-changing"
	for _, p := range []struct{ name, address, text string }{
		{"overview", "/", "Pending 1,000,000"},
		{"overview-day", "/?span=day", "in the next day"},
		{"topics", "/topics?sort=-Pending", "The first 100 of 5,000"},
		{"topic", "/topics/topic-0", "Next page"},
		{"topic-filtered", "/topics/topic-0?from=" + time.Now().Add(12*time.Hour).UTC().Format(time.RFC3339), "Next page"},
		{"groups", "/groups", "group-99"},
		{"group", "/groups/group-0", "Retry policy"},
		{"dead-letters", "/dead-letters", "No group has"},
		{"schedules", "/schedules", "Next page"},
		{"message", "/messages?q=order-0-7", "It is due"},
		{"cluster", "/cluster", "Active version"},
		{duringBulkChange, "/topics/topic-0", "is running. So far,"},
	} {
		b.Run(p.name, func(b *testing.B) {
			page := s.browser.Open(b, "about:blank")
			if p.name == duringBulkChange {
				decoded[struct{}](b, s.post(b, "/api/topics/topic-0/bulk-changes", `{"all": true, "by": "1h"}`))
			}
			var took []time.Duration
			for i := range benchLoads {
				page.Go(s.node.URL(fmt.Sprintf("/?%d#%s", i, p.address)))
				took = append(took, time.Duration(browser.Eval[float64](page, loadedAt)*float64(time.Millisecond)))
				page.See(p.text)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(stats.Sorted(took).Percentile(50).Milliseconds()), "p50-ms")
			b.ReportMetric(float64(stats.Sorted(took).Percentile(100).Milliseconds()), "max-ms")
		})
	}
}

// fill gives each topic 100 pending messages, and the first topic all the rest: about half. They are due within a day.
func (s scene) fill(b *testing.B) {
	const each = 100
	var work errgroup.Group
	work.SetLimit(32)
	topic := func(i int) string { return fmt.Sprint("topic-", i) }
	for i := range benchTopics {
		work.Go(func() error { return s.client.CreateTopic(b.Context(), topic(i), 4) })
	}
	require.NoError(b, work.Wait())
	for i := range benchPending / each {
		work.Go(func() error {
			var batch client.Batch
			for j := range each {
				batch.Add([]byte("remind the buyer"), client.After(30*time.Minute+rand.N(23*time.Hour)), client.Keys(fmt.Sprintf("order-%d-%d", i, j)))
			}
			to := topic(0)
			if i < benchTopics {
				to = topic(i)
			}
			_, err := s.client.SendBatch(b.Context(), to, &batch)
			return err
		})
	}
	require.NoError(b, work.Wait())
	for i := range benchGroups {
		decoded[struct{}](b, s.post(b, "/api/topics/"+topic(i)+"/receive", `{"group": "group-%d"}`, i))
		_, err := s.client.AddSchedule(b.Context(), client.Schedule{Name: fmt.Sprint("daily-", i), Topic: topic(i), Every: client.Every(24 * time.Hour), Body: []byte("x")})
		require.NoError(b, err)
	}
}

// BenchmarkStale reports how long a page takes to say that it is out of date. Run it with -benchtime 1x.
func BenchmarkStale(b *testing.B) {
	need(b, browser.Programs...)
	s := sceneOf(b, rig.Start(b, rig.Options{}))
	for name, stopped := range map[string][]*rig.Node{"own-node": {s.node}, "majority": s.cluster.Others(s.node)} {
		b.Run(name, func(b *testing.B) {
			page := s.open(b, "/topics")
			var slowest time.Duration
			for range benchLoads {
				page.Await("document.querySelector('#health .good') && document.querySelector('.loaded') && !document.querySelector('.stale')")
				time.Sleep(rand.N(time.Second)) // to any point between two calls
				began := time.Now()
				for _, n := range stopped {
					require.NoError(b, n.Pause())
				}
				page.Await("document.querySelector('.stale')")
				slowest = max(slowest, time.Since(began))
				for _, n := range stopped {
					require.NoError(b, n.Resume())
				}
				require.NoError(b, s.cluster.WaitReady(b.Context()))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(slowest.Milliseconds()), "max-ms")
		})
	}
}
