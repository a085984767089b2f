package metrics

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tminusmq/tminus/transport"
)

func requestMeter() *Meter {
	m := &Meter{registry: prometheus.NewRegistry()}
	m.registerRequests()
	return m
}

func TestWaterMarksFollowTheOldestRequest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := &requestMeter().queues[Send]
		now := time.Duration(rapid.Int64Range(0, int64(time.Hour)).Draw(t, "start"))
		var open []Ticket
		for range rapid.IntRange(1, 20).Draw(t, "steps") {
			now += time.Duration(rapid.Int64Range(0, int64(3*time.Second)).Draw(t, "pause"))
			open = append(open, q.begin(now))
			if rapid.Bool().Draw(t, "end") {
				i := rapid.IntRange(0, len(open)-1).Draw(t, "which")
				open[i].Done()
				open = slices.Delete(open, i, i+1)
			}
		}
		var want time.Duration
		if len(open) > 0 {
			want = now - open[0].begun
		}
		waiting, oldest := q.mark(now)
		assert.Equal(t, len(open), waiting)
		assert.LessOrEqual(t, oldest, want)
		assert.Less(t, want-oldest, 2*tick)
	})
}

func TestAHeldPullIsNotWaiting(t *testing.T) {
	m := requestMeter()
	held := m.Begin(Pull)
	assert.Zero(t, m.WaterMarks()[Pull-Send].Waiting)
	read := m.BeginRead()
	assert.Equal(t, 1, m.WaterMarks()[Pull-Send].Waiting)
	read.Done()
	held.End(nil)
	assert.Equal(t, WaterMark{Kind: "pull"}, m.WaterMarks()[Pull-Send])
}

func measureSend(m *Meter, reply error) {
	ticket := m.Begin(Send)
	m.Accepted(1)
	ticket.End(reply)
}

func TestMeasuringASendAllocatesNothing(t *testing.T) {
	m := requestMeter()
	for _, reply := range []error{nil, transport.Errorf(transport.ReplyBusy, "busy")} {
		assert.Zero(t, testing.AllocsPerRun(100, func() { measureSend(m, reply) }))
	}
}

func BenchmarkMeasureSend(b *testing.B) {
	m := requestMeter()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			measureSend(m, nil)
		}
	})
}

func TestPercentilesAreRoundedUpByLessThanATenth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		durations := rapid.SliceOfN(rapid.Int64Range(int64(time.Microsecond), int64(24*time.Hour)), 1, 300).Draw(t, "durations")
		var s histogram
		for _, d := range durations {
			s.add(time.Duration(d))
		}
		slices.Sort(durations)
		for _, percent := range []int{50, 99, 100} {
			exact, got := durations[(len(durations)*percent+99)/100-1], int64(s.percentile(int64(percent)))
			assert.GreaterOrEqual(t, got, exact)
			assert.InEpsilon(t, exact, got, 0.1)
		}
	})
}

func TestASpreadTakesAnyLateness(t *testing.T) {
	var s histogram
	assert.Zero(t, s.summary())
	s.add(0)
	s.add(math.MaxInt64)
	assert.LessOrEqual(t, s.percentile(50), time.Microsecond)
	assert.Equal(t, time.Duration(math.MaxInt64), s.percentile(99))
}

func TestActivityKeepsFiveMinutesOfOneTerm(t *testing.T) {
	var a activity
	a.accepted.Add(1000) // in an earlier term
	now := time.Now()
	a.restart(now)
	step := func(d time.Duration) {
		now = now.Add(d)
		a.sample(now, now)
	}
	a.accepted.Add(10)
	a.released(time.Second)
	step(2 * time.Second) // a tick that came late
	first := a.report().Samples[0]
	assert.Equal(t, []float64{5, 0.5, 0}, []float64{first.Accepted, first.Delivered, first.Pulled})
	assert.Equal(t, transport.Lateness{Count: 1, P50Millis: 1000, P99Millis: 1000, MaxMillis: 1000}, a.report().LastMinute)

	for range keptSamples {
		a.released(time.Millisecond)
		step(time.Second)
	}
	assert.Len(t, a.report().Samples, keptSamples)
	assert.Equal(t, transport.Lateness{Count: minuteSamples, P50Millis: 1, P99Millis: 1, MaxMillis: 1}, a.report().LastMinute)
	a.restart(now)
	assert.Empty(t, a.report().Samples)
}

func TestTheGroupsInTroubleAreKept(t *testing.T) {
	groups := make([]transport.GroupReport, 2*maxGroups)
	for i := range groups {
		groups[i] = transport.GroupReport{Name: strconv.Itoa(i), On: true}
	}
	behind := transport.GroupReport{Name: "behind", On: true, Lag: transport.Lag{Behind: 7}, Topics: make([]transport.TopicLag, maxGroupTopics)}
	behind.Topics = append(behind.Topics, transport.TopicLag{Topic: "orders", Lag: behind.Lag})

	kept := mostTroubled(append(groups, transport.GroupReport{Name: "dying", On: true, DeadLetters: 1}, behind, transport.GroupReport{Name: "off"}))
	require.Len(t, kept, maxGroups)
	assert.Equal(t, []string{"off", "behind", "dying"}, []string{kept[0].Name, kept[1].Name, kept[2].Name})
	require.Len(t, kept[1].Topics, maxGroupTopics)
	assert.Equal(t, "orders", kept[1].Topics[0].Topic)
}
