package bench

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// BenchmarkBulkCancel reports how long it takes to cancel a million timers by a key prefix, and
// the lateness of a trickle of timers in the same topic meanwhile. Run it with -benchtime 1x.
func BenchmarkBulkCancel(b *testing.B) {
	const day = 24 * time.Hour
	_, c := startForTimers(b, topic)
	count := 1_000_000 / *shrink
	load(b, c, topic, count, time.Now().Add(day), 30*day)
	near := startTrickle(b, c, topic)

	var change transport.BulkChange
	var start, end time.Time
	cancelling, done := context.WithCancel(b.Context())
	var canceller errgroup.Group
	canceller.Go(func() (err error) {
		defer done()
		time.Sleep(trickleLead) // until the trickle's first timer is due
		start = time.Now()
		change, err = c.CancelAll(cancelling, topic, client.PendingQuery{KeyPrefix: "order-"})
		end = time.Now()
		return err
	})
	near.run(func() bool { return cancelling.Err() == nil })
	require.NoError(b, canceller.Wait())
	reportSpread(b, "", near.finish(end))
	b.ReportMetric(end.Sub(start).Seconds(), "cancel-s")

	require.EqualValues(b, count, change.Changed)
	require.Zero(b, change.TooLate)
}
