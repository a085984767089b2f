package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
)

// BenchmarkSchedulesOnTheMinute reports how long 100,000 cron schedules take to fire when all are
// due at once, and the lateness of a trickle of timers meanwhile. Run it with -benchtime 1x.
func BenchmarkSchedulesOnTheMinute(b *testing.B) {
	const reminders = "reminders"
	cluster, c := startForTimers(b, topic, reminders, probeTopic)
	count := 100_000 / *shrink

	// The minute is chosen before loading, so a sample shows how long that takes.
	sample := addSchedules(b, c, probeTopic, count/10, time.Now().Add(time.Hour))
	near := startTrickle(b, c, topic)
	minute := time.Now().Add(15*sample + 3*trickleLead + time.Minute).Truncate(time.Minute)
	addSchedules(b, c, reminders, count, minute)
	reportBurst(b, cluster, near, reminders, count, minute)
}

// addSchedules adds schedules that fire each minute from start on, and returns how long that took.
func addSchedules(b *testing.B, c *client.Client, topic string, count int, start time.Time) time.Duration {
	began := time.Now()
	adds, ctx := errgroup.WithContext(b.Context())
	adds.SetLimit(64)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		adds.Go(func() error {
			_, err := c.AddSchedule(ctx, client.Schedule{
				Name: fmt.Sprint(topic, "-", i), Topic: topic, Cron: "* * * * *", Zone: "Europe/Berlin", Start: start, Body: make([]byte, 16),
			})
			return err
		})
	}
	require.NoError(b, adds.Wait())
	b.ReportMetric(float64(count)/time.Since(began).Seconds(), "adds/s")
	return time.Since(began)
}
