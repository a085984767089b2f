package schedule

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
)

// soloLeader applies each command at once to a real state. Time is simulated,
// so the tests can ask for the exact instant.
type soloLeader struct {
	t     testing.TB
	dir   string
	state *fsm.State
	logs  *observer.ObservedLogs

	mu       sync.Mutex
	released []int // by each Deliver, Fire and FireSchedules

	producerIsUp atomic.Bool
	diskIsFull   atomic.Bool
	checks       atomic.Int32
	capacity     int64 // of its disk; with 0 it reports none
}

func (l *soloLeader) Now() time.Time { return time.Now() }

func (l *soloLeader) CheckBack(half record.Record) bool {
	if l.producerIsUp.Load() {
		// No story has more than one transaction.
		assert.Equal(l.t, strconv.Itoa(int(l.checks.Add(1))), half.Properties.Get(record.PropertyCheckTimes))
	}
	return l.producerIsUp.Load()
}

func (l *soloLeader) Apply(cmd command.Command) (command.Result, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := command.Entry{Version: l.state.Version(), Time: l.Now(), Commands: []command.EncodedCommand{command.Encode(cmd)}}
	results, err := l.state.Apply([]fsm.Committed{{Index: l.state.View().Progress().AppliedIndex + 1, Data: entry.Encode()}})
	if err != nil {
		return command.Result{}, err
	}
	switch cmd.(type) {
	case *command.Deliver, *command.Fire, *command.FireSchedules:
		l.released = append(l.released, results[0][0].Count)
	}
	return results[0][0], results[0][0].Err
}

func (l *soloLeader) send(topic string, count int, delay command.Delay) {
	messages := slices.Repeat([]command.Message{{Body: []byte("x"), Delay: delay}}, count)
	_, err := l.Apply(&command.Send{Queue: command.QueueID{Topic: topic}, CreateQueues: 1, Messages: messages})
	require.NoError(l.t, err)
}

// waits returns how long after start each of a topic's messages was released.
func (l *soloLeader) waits(topic string, start time.Time) (waits []time.Duration) {
	page, err := l.state.View().Read(fsm.ReadRequest{Queue: command.QueueID{Topic: topic}, MaxMessages: 100, MaxBytes: 1 << 20})
	require.NoError(l.t, err)
	records, err := record.DecodeAll(page.Records)
	require.NoError(l.t, err)
	for _, r := range records {
		waits = append(waits, time.UnixMilli(r.StoreMillis).Sub(start))
	}
	return waits
}

// simulate runs a story, in which lead runs the timers for a while.
func simulate(t *testing.T, story func(l *soloLeader, lead func(time.Duration))) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		state, err := fsm.Open(filepath.Join(dir, "state"), nil, fsm.Options{Logger: zap.NewNop(), Fail: func(err error) { t.Error(err) }})
		require.NoError(t, err)
		defer func() { assert.NoError(t, state.Close()) }()
		core, logs := observer.New(zap.InfoLevel)
		l := &soloLeader{t: t, dir: dir, state: state, logs: logs}
		story(l, func(d time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), d)
			defer cancel()
			Run(ctx, state, l, Options{CheckInterval: 30 * time.Second, MaxChecks: 3, Logger: zap.New(core)})
		})
	})
}

func TestEachMessageIsReleasedAtItsInstantWithNoPolling(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		start := time.Now()
		l.send("orders", 1, command.Delay{Level: 7})
		l.send("orders", 1, command.Delay{After: 2 * time.Minute})
		time.AfterFunc(time.Minute, func() {
			l.send("orders", 1, command.Delay{Level: 2})
			l.send("orders", 1, command.Delay{After: 7 * time.Millisecond}) // ahead of the timer that is being slept on
		})
		lead(4 * time.Minute)
		assert.Equal(t, []time.Duration{time.Minute + 7*time.Millisecond, 65 * time.Second, 2 * time.Minute, 3 * time.Minute}, l.waits("orders", start))
		assert.Equal(t, []int{1, 1, 1, 1}, l.released)
	})
}

func TestTimersStopWithTheTermAndResumeInTheNext(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		start := time.Now()
		l.send("orders", 1, command.Delay{Level: 2})
		lead(time.Second)
		time.Sleep(time.Minute)
		lead(time.Second)
		assert.Equal(t, []time.Duration{61 * time.Second}, l.waits("orders", start))
	})
}

func TestABurstOnOneTopicDoesNotHoldUpAnother(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.send("burst", 3*defaultQuota.Messages, command.Delay{After: time.Second})
		l.send("trickle", 1, command.Delay{After: time.Second})
		lead(time.Minute)
		require.Len(t, slices.DeleteFunc(slices.Clone(l.released), func(count int) bool { return count == 0 }), 4)
		assert.ElementsMatch(t, []int{defaultQuota.Messages / 2, 1}, l.released[:2])
	})
}

func TestHeldReleasesWaitWithoutProposingAnything(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		start := time.Now()
		l.send("orders", 1, command.Delay{Level: 1})
		l.send("orders", 1, command.Delay{After: time.Second})
		l.must(&command.HoldReleases{Hold: true})
		time.AfterFunc(time.Minute, func() { l.must(&command.HoldReleases{}) })
		lead(2 * time.Minute)
		assert.Equal(t, []time.Duration{time.Minute, time.Minute}, l.waits("orders", start))
		assert.Equal(t, []int{1, 1}, l.released)
	})
}
