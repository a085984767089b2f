package fsm

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
)

var orders = command.QueueID{Topic: "orders"}

func openReplica(t *testing.T) *replica {
	r := newReplica(t, t.TempDir())
	t.Cleanup(func() { r.close() })
	return r
}

func (r *replica) send(now time.Duration, messages ...command.Message) command.Receipt {
	result := r.do(now, &command.Send{Queue: orders, CreateQueues: 1, Messages: messages})
	require.NoError(r.t, result.Err)
	return result.Receipt
}

func with(name, value, body string) command.Message {
	return command.Message{Properties: record.Properties("").With(name, value), Body: []byte(body)}
}

func bodies(t *testing.T, raw []byte) []string {
	records, err := record.DecodeAll(raw)
	require.NoError(t, err)
	var texts []string
	for _, r := range records {
		texts = append(texts, string(r.Body))
	}
	return texts
}

func TestReadKeepsToItsLimits(t *testing.T) {
	r := openReplica(t)
	r.send(0, command.Message{Body: []byte("a")}, command.Message{Body: []byte("b")}, command.Message{Body: []byte("c")})
	for _, c := range []struct {
		request ReadRequest
		want    []string
		next    int64
	}{
		{ReadRequest{From: 0, MaxMessages: 2, MaxBytes: 1 << 20}, []string{"a", "b"}, 2},
		{ReadRequest{From: 1, MaxMessages: 9, MaxBytes: 1}, []string{"b"}, 2},
		{ReadRequest{From: 3, MaxMessages: 9}, nil, 3},
		{ReadRequest{From: math.MaxInt64, MaxMessages: 9}, nil, math.MaxInt64},
		{ReadRequest{From: -1, MaxMessages: 9}, nil, -1},
	} {
		c.request.Queue = orders
		page, err := r.View().Read(c.request)
		require.NoError(t, err)
		assert.Equal(t, c.want, bodies(t, page.Records))
		assert.Equal(t, c.next, page.Next)
		assert.Equal(t, Bounds{0, 3}, page.Bounds)
	}
}

func TestAFilteredReadDoesBoundedWork(t *testing.T) {
	r := openReplica(t)
	r.send(0, slices.Repeat([]command.Message{with("TAGS", "other", "x")}, maxScanSlots+5)...)
	r.send(0, with("TAGS", "wanted", "found"))
	request := ReadRequest{Queue: orders, MaxMessages: 9, Tags: []string{"wanted"}, Match: func(p record.Properties) bool {
		assert.Equal(t, "wanted", p.Get("TAGS"), "other tags are passed over unread")
		return true
	}}

	page, err := r.View().Read(request)
	require.NoError(t, err)
	assert.Empty(t, page.Records)
	require.EqualValues(t, maxScanSlots, page.Next)

	request.From = page.Next
	page, err = r.View().Read(request)
	require.NoError(t, err)
	assert.Equal(t, []string{"found"}, bodies(t, page.Records))
}

func TestSearchByTimeAndByKey(t *testing.T) {
	r := openReplica(t)
	r.send(1*time.Second, with("KEYS", "order-1 alice", "a"))
	r.send(2*time.Second, with("KEYS", "order-12", "b"))
	r.send(3*time.Second, with("KEYS", "order-1", "c"))
	at := func(d time.Duration) int64 { return epoch.Add(d).UnixMilli() }

	for millis, want := range map[int64]int64{0: 0, at(2 * time.Second): 1, at(2*time.Second) + 1: 2, math.MaxInt64: 3} {
		offset, err := r.View().OffsetAt(orders, millis)
		require.NoError(t, err)
		assert.Equal(t, want, offset)
	}
	find := func(key string, from, until int64) []string {
		raw, err := r.View().RecordsByKey(KeyQuery{"orders", key, from, until, 10, 1 << 20})
		require.NoError(t, err)
		return bodies(t, raw)
	}
	assert.Equal(t, []string{"c", "a"}, find("order-1", -1, math.MaxInt64))
	assert.Equal(t, []string{"a"}, find("order-1", at(time.Second), at(time.Second)))
	assert.Equal(t, []string{"a"}, find("alice", 0, math.MaxInt64))
	assert.Empty(t, find("order", 0, math.MaxInt64))
}

func TestOnlyARealRecordIsFoundByPosition(t *testing.T) {
	r := openReplica(t)
	const bodyAt = 88
	forged := record.Record{Topic: "orders", Position: bodyAt, Body: []byte("forged")}
	r.send(0, command.Message{Body: forged.Append(nil)})
	genuine := r.send(0, command.Message{Body: []byte("genuine")}).Positions[0]

	raw, err := r.View().RecordAt(genuine)
	require.NoError(t, err)
	assert.Equal(t, []string{"genuine"}, bodies(t, raw))
	for _, position := range []int64{bodyAt, 1, -1, r.View().Progress().LogEnd, math.MaxInt64, math.MinInt64} {
		_, err := r.View().RecordAt(position)
		assert.ErrorIs(t, err, command.ErrNotFound, "position %d", position)
	}
}

func TestWatchersWakeOnlyForTheirQueue(t *testing.T) {
	r := openReplica(t)
	missing := r.WatchQueue(orders)
	r.do(0, &command.PutTopic{Topic: command.NewTopic("orders", 2)})
	mine, other := r.WatchQueue(orders), r.WatchQueue(command.QueueID{Topic: "orders", ID: 1})
	r.send(0, command.Message{Body: []byte("a")})

	woken := func(ch <-chan struct{}) bool {
		select {
		case <-ch:
			return true
		default:
			return false
		}
	}
	assert.True(t, woken(missing))
	assert.True(t, woken(mine))
	assert.False(t, woken(other))
}
