package fsm

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

func after(d time.Duration) command.Message {
	return command.Message{Body: []byte("x"), Delay: command.Delay{After: d}}
}

func countsOf(f transport.Forecast) (counts []int64, estimated bool) {
	for _, b := range append([]transport.Bucket{f.Overdue}, f.Buckets...) {
		counts, estimated = append(counts, b.Count), estimated || b.Estimated
	}
	return counts, estimated
}

func TestAForecastPutsEachMessageInItsBucket(t *testing.T) {
	r := openReplica(t)
	const level4 = 30 * time.Second
	r.send(0, after(time.Second), after(10*time.Second), after(20*time.Second-1), after(20*time.Second), after(40*time.Second),
		command.Message{Body: []byte("x"), Delay: command.Delay{Level: 4}})
	require.NoError(t, r.do(0, &command.Send{Queue: command.QueueID{Topic: "other"}, CreateQueues: 1, Messages: []command.Message{after(level4)}}).Err)
	require.NoError(t, r.do(0, &command.Send{Queue: orders, CheckAfter: time.Hour, Messages: []command.Message{after(level4)}}).Err)

	query := ForecastQuery{Now: epoch.Add(10 * time.Second), Step: 10 * time.Second, Buckets: 3, MaxCounted: 7}
	for topic, want := range map[string][]int64{"": {1, 2, 1, 2}, "orders": {1, 2, 1, 1}, "other": {0, 0, 0, 1}} {
		query.Topic = topic
		f, err := r.View().Forecast(query)
		require.NoError(t, err)
		counts, estimated := countsOf(f)
		assert.Equal(t, want, counts, topic)
		assert.False(t, estimated, topic)
		assert.WithinDuration(t, epoch.Add(level4), f.Buckets[2].From, 0)
		if topic != "other" {
			assert.WithinDuration(t, epoch.Add(time.Second), f.Overdue.From, 0)
		}
	}
	query.Topic = "missing"
	_, err := r.View().Forecast(query)
	assert.ErrorIs(t, err, command.ErrNoTopic)
}

func TestAForecastEstimatesWhatItMayNotCount(t *testing.T) {
	r, random := openReplica(t), rand.New(rand.NewPCG(1, 2))
	want := []int64{0, 8000, 0, 16000, 4000}
	for cell, count := range want {
		for range count / 1000 {
			messages := make([]command.Message, 1000)
			for i := range messages {
				messages[i] = after(time.Duration(cell)*time.Hour - time.Duration(1+random.Int64N(3_599_000))*time.Millisecond)
			}
			r.send(0, messages...)
		}
	}
	r.takeCheckpoint() // which writes the index's files

	f, err := r.View().Forecast(ForecastQuery{Now: epoch, Step: time.Hour, Buckets: 4, MaxCounted: 5000})
	require.NoError(t, err)
	counts, _ := countsOf(f)
	assert.InDeltaSlice(t, want, counts, 2500)
	assert.False(t, f.Overdue.Estimated)
	for _, b := range f.Buckets {
		assert.True(t, b.Estimated)
	}
}
