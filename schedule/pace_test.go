package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
)

func TestAPacedTopicIsReleasedAtItsRateAndNeverLooksLate(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		start := time.Now()
		var worst time.Duration
		l.state.ObserveReleases(func(_ int, due time.Time) { worst = max(worst, time.Since(due)) })
		l.send("orders", 3, command.Delay{Level: 1})
		l.send("other", 1, command.Delay{Level: 1})
		l.must(&command.PauseReleases{Topic: "orders", Paused: true})
		l.must(&command.LimitReleases{Topic: "orders", PerSecond: 2})
		lead(time.Minute)
		assert.Zero(t, l.state.View().TimerBacklog().NextDue)
		assert.WithinDuration(t, start.Add(time.Second), l.state.View().Pace("orders").FirstDue, 0)

		time.AfterFunc(time.Minute, func() { l.must(&command.PauseReleases{Topic: "orders"}) })
		lead(2 * time.Minute)
		assert.Equal(t, []time.Duration{time.Second}, l.waits("other", start))
		assert.Equal(t, []time.Duration{120 * time.Second, 120500 * time.Millisecond, 121 * time.Second}, l.waits("orders", start))
		assert.Equal(t, []int{4, 1, 1, 1}, l.released, "nothing is proposed in vain")
		assert.Zero(t, worst)
	})
}

func TestAStallUnderARateLimitStillShowsAsOverdue(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.send("orders", 100, command.Delay{After: time.Second})
		l.must(&command.LimitReleases{Topic: "orders", PerSecond: 1})
		lead(10500 * time.Millisecond)
		assert.True(t, l.state.View().TimerBacklog().NextDue.After(time.Now()))
		time.Sleep(time.Minute)
		assert.Equal(t, 59500*time.Millisecond, time.Since(l.state.View().TimerBacklog().NextDue))
	})
}

func TestALeaderFinishesTheBulkChangeOfTheOneBefore(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		count := 3 * bulkQuota.Messages
		l.send("orders", count, command.Delay{After: time.Hour})
		l.must(&command.StartBulkChange{Topic: "orders", ID: "all", Cancel: true})
		l.must(&command.StepBulkChange{Topic: "orders", ID: "all", Quota: bulkQuota})
		lead(time.Second)
		change, err := l.state.View().BulkChange("orders", "all")
		require.NoError(t, err)
		assert.True(t, change.Done)
		assert.EqualValues(t, count, change.Changed)
	})
}
