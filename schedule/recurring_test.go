package schedule

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/schedule/recurrence"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func (l *soloLeader) CheckRoom() error {
	if l.diskIsFull.Load() {
		return errors.New("the disk is full")
	}
	return nil
}

func (l *soloLeader) addSchedule(name, topic string, timing command.Timing) {
	timing.Created = l.Now().UnixMilli()
	rule, err := recurrence.Parse(timing)
	require.NoError(l.t, err)
	l.must(&command.PutSchedule{
		Name: name, Topic: topic, Timing: timing, Template: command.Template{Body: "x"}, Next: rule.After(timing.Created), CreateQueues: 1,
	})
}

// occurrences describes a topic's messages by their planned times, how late they
// were, and how many were skipped before them.
func (l *soloLeader) occurrences(topic string, start time.Time) (all []string) {
	queue := command.QueueID{Topic: topic}
	bounds, err := l.state.View().Bounds(queue)
	require.NoError(l.t, err)
	page, err := l.state.View().Read(fsm.ReadRequest{Queue: queue, From: bounds.Min, MaxMessages: 100, MaxBytes: 1 << 20})
	require.NoError(l.t, err)
	records, err := record.DecodeAll(page.Records)
	require.NoError(l.t, err)
	for _, r := range records {
		planned := record.ParseDue(r.Properties.Get(record.PropertyDueMillis))
		text := planned.Sub(start).String()
		if late := time.UnixMilli(r.StoreMillis).Sub(planned); late != 0 {
			text += " late " + late.String()
		}
		if skipped := r.Properties.Get(record.PropertySkipped); skipped != "" {
			text += " skipped " + skipped
		}
		all = append(all, text)
	}
	return all
}

func TestOccurrencesKeepTheirTimesAcrossLeadersUntilTheirCountOrEnd(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		start := time.Now()
		l.addSchedule("a", "counted", command.Timing{Every: 10 * time.Second, Count: 4})
		l.addSchedule("b", "ending", command.Timing{Cron: "*/15 * * * * *", End: start.Add(45 * time.Second).UnixMilli()})
		lead(19 * time.Second)
		time.Sleep(3 * time.Second)
		lead(2 * time.Minute)
		assert.Equal(t, []string{"10s", "20s late 2s", "30s", "40s"}, l.occurrences("counted", start))
		assert.Equal(t, []string{"15s", "30s", "45s"}, l.occurrences("ending", start))
		assert.Zero(t, l.state.View().NextOccurrence())
	})
}

func TestWhatBecomesOfAnOutagesOccurrences(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		start := time.Now()
		for _, policy := range []transport.MissedPolicy{transport.MissedAll, transport.MissedLatest, transport.MissedNone} {
			l.addSchedule(string(policy), string(policy), command.Timing{Every: 10 * time.Minute, Missed: policy})
		}
		time.Sleep(35 * time.Minute)
		lead(10 * time.Minute)
		time.Sleep(5*time.Minute + time.Second) // a failover is no outage
		lead(time.Minute)
		assert.Equal(t, []string{"10m0s late 25m0s", "20m0s late 15m0s", "30m0s late 5m0s", "40m0s", "50m0s late 1s"}, l.occurrences("all", start))
		assert.Equal(t, []string{"30m0s late 5m0s skipped 2", "40m0s", "50m0s late 1s"}, l.occurrences("latest", start))
		assert.Equal(t, []string{"40m0s skipped 3", "50m0s late 1s"}, l.occurrences("none", start))
		assert.EqualValues(t, 5, l.state.View().ScheduleTotals().Skipped)
		assert.Equal(t, 1, l.logs.FilterMessageSnippet("skipped occurrences").Len())
	})
}

func TestALongOutageIsSkippedInSteps(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		start := time.Now()
		l.addSchedule("tick", "ticks", command.Timing{Every: time.Second, Missed: transport.MissedLatest})
		time.Sleep(24 * time.Hour)
		lead(time.Millisecond)
		assert.Equal(t, []string{"24h0m0s skipped 86399"}, l.occurrences("ticks", start))
		assert.Greater(t, len(l.released), 1)
	})
}

func TestWhatFallsDueInAPauseIsSkipped(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		start := time.Now()
		l.addSchedule("tick", "ticks", command.Timing{Every: 10 * time.Second})
		time.AfterFunc(15*time.Second, func() { l.must(&command.PauseSchedule{Name: "tick", Topic: "ticks", Paused: true}) })
		time.AfterFunc(35*time.Second, func() { l.must(&command.PauseSchedule{Name: "tick", Topic: "ticks"}) })
		lead(55 * time.Second)
		assert.Equal(t, []string{"10s", "40s skipped 2", "50s"}, l.occurrences("ticks", start))
	})
}

func TestOccurrencesWaitForWhatBlocksThem(t *testing.T) {
	readOnly := command.NewTopic("ticks", 1)
	readOnly.Perm = transport.PermRead
	restoreTopic := func(l *soloLeader) { l.must(&command.PutTopic{Topic: command.NewTopic("ticks", 1)}) }
	for name, c := range map[string]struct{ block, unblock func(*soloLeader) }{
		"a deleted topic":     {func(l *soloLeader) { l.must(&command.DeleteTopic{Name: "ticks", Quota: defaultQuota}) }, restoreTopic},
		"an unwritable topic": {func(l *soloLeader) { l.must(&command.PutTopic{Topic: readOnly}) }, restoreTopic},
		"a full disk":         {func(l *soloLeader) { l.diskIsFull.Store(true) }, func(l *soloLeader) { l.diskIsFull.Store(false) }},
		"held releases":       {func(l *soloLeader) { l.must(&command.HoldReleases{Hold: true}) }, func(l *soloLeader) { l.must(&command.HoldReleases{}) }},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(l *soloLeader, lead func(time.Duration)) {
				start := time.Now()
				l.addSchedule("tick", "ticks", command.Timing{Every: 10 * time.Second})
				c.block(l)
				time.AfterFunc(24500*time.Millisecond, func() { c.unblock(l) })
				lead(35 * time.Second)
				assert.Regexp(t, `^\[10s late (14.5|15)s 20s late (4.5|5)s 30s\]$`, fmt.Sprint(l.occurrences("ticks", start)))
				assert.Zero(t, l.state.View().ScheduleTotals().Blocked)
			})
		})
	}
}

func TestABurstGoesInBoundedStepsAndABlockedTopicHoldsUpNoOther(t *testing.T) {
	const each = 1500
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		topics := []string{"gone", "late", "open"}
		for i := range each * len(topics) {
			l.addSchedule(fmt.Sprint("s", i), topics[i%len(topics)], command.Timing{Cron: "* * * * *", Count: 1})
		}
		l.must(&command.DeleteTopic{Name: "gone", Quota: defaultQuota})
		l.must(&command.DeleteTopic{Name: "late", Quota: defaultQuota})
		lead(90 * time.Second)
		assert.EqualValues(t, each, l.state.View().ScheduleTotals().Sent)
		assert.LessOrEqual(t, slices.Max(l.released), defaultQuota.Messages)

		l.must(&command.PutTopic{Topic: command.NewTopic("late", 1)})
		lead(time.Second)
		assert.EqualValues(t, 2*each, l.state.View().ScheduleTotals().Sent)
		assert.EqualValues(t, each, l.state.View().ScheduleTotals().Blocked)
	})
}

func TestOccurrencesWaitInAPausedTopicWithTheirPlannedTimes(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		start := time.Now()
		l.addSchedule("tick", "ticks", command.Timing{Every: 10 * time.Second})
		l.must(&command.PauseReleases{Topic: "ticks", Paused: true})
		lead(25 * time.Second)
		assert.Empty(t, l.occurrences("ticks", start))

		l.must(&command.PauseReleases{Topic: "ticks"})
		lead(10 * time.Second)
		assert.Equal(t, "[10s late 15s 20s late 5s 30s]", fmt.Sprint(l.occurrences("ticks", start)))
	})
}

func TestAScheduleInAZoneThatThisLeaderLacksIsPausedAloud(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.must(&command.PutSchedule{
			Name: "far", Topic: "ticks", Timing: command.Timing{Cron: "@daily", Zone: "Mars/Gale"}, Next: time.Now().UnixMilli(), CreateQueues: 1,
		})
		lead(time.Minute)
		s, _, err := l.state.View().Schedule("far")
		require.NoError(t, err)
		assert.True(t, s.Paused)
		assert.Equal(t, 1, l.logs.FilterMessageSnippet("paused a schedule").Len())
	})
}

// loadedLeader returns a leader whose state has applied so many commands.
func loadedLeader(b *testing.B, count int, nth func(int) command.Command) *soloLeader {
	const perEntry = 1000
	state, err := fsm.Open(b.TempDir(), nil, fsm.Options{Logger: zap.NewNop(), Fail: func(err error) { b.Error(err) }})
	require.NoError(b, err)
	for first := 0; first < count; first += perEntry {
		entry := command.Entry{Version: command.HighestVersion, Time: time.Now()}
		for i := first; i < min(first+perEntry, count); i++ {
			entry.Commands = append(entry.Commands, command.Encode(nth(i)))
		}
		results, err := state.Apply([]fsm.Committed{{Index: uint64(1 + first/perEntry), Data: entry.Encode()}})
		require.NoError(b, errors.Join(err, results[0][0].Err))
	}
	return &soloLeader{t: b, state: state}
}

const benchmarkBody = `{"user":1234567,"text":"It is time for your daily lesson."}`

func dailySchedule(i int, next time.Time) command.Command {
	return &command.PutSchedule{
		Name: fmt.Sprint("user-", i), Topic: "reminders", CreateQueues: 4, Next: next.UnixMilli(),
		Timing:   command.Timing{Cron: fmt.Sprintf("%d %d * * *", next.UTC().Minute(), next.UTC().Hour()), Zone: "UTC"},
		Template: command.Template{Body: benchmarkBody},
	}
}

// BenchmarkMemoryOfAMillion reports the heap of one replica. Without cgo, that includes the index's caches.
func BenchmarkMemoryOfAMillion(b *testing.B) {
	tomorrow := time.Now().Add(24 * time.Hour)
	for name, nth := range map[string]func(int) command.Command{
		"schedules": func(i int) command.Command { return dailySchedule(i, tomorrow.Add(time.Duration(i%1440)*time.Minute)) },
		"timers": func(i int) command.Command {
			m := command.Message{Body: []byte(benchmarkBody), Delay: command.Delay{After: 24*time.Hour + time.Duration(i%1440)*time.Minute}}
			return &command.Send{Queue: command.QueueID{Topic: "reminders", ID: int32(i % 4)}, CreateQueues: 4, Messages: []command.Message{m}}
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				l := loadedLeader(b, 1_000_000, nth)
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "heap-MiB")
				require.NoError(b, l.state.Close())
			}
		})
	}
}
