package core

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func startImporting(t *testing.T) (*testBroker, *testClient) {
	b := startBroker(t)
	c := b.connect()
	do(c, PutTopic, PutTopicRequest{TopicConfig: TopicConfig(command.NewTopic(orders.Topic, 1))})
	return b, c
}

// imported returns an entry whose body is also its unique key and its fingerprint.
func imported(offset int64, kind transport.ImportKind, body string, due time.Time) transport.ImportEntry {
	r := record.Record{Body: []byte(body), BornMillis: 7, ReconsumeTimes: 2, Properties: record.Properties("").With(record.PropertyUniqueKey, body)}
	e := transport.ImportEntry{Offset: offset, Kind: kind, Fingerprint: body, Record: r.Append(nil)}
	if !due.IsZero() {
		e.DueMillis, e.AfterMillis = due.UnixMilli(), due.UnixMilli()-1000
	}
	return e
}

func queueBatch(from, until int64, groups ...transport.GroupOffset) transport.ImportBatch {
	batch := transport.ImportBatch{Topic: orders.Topic, Log: "queue", From: from, Until: until, Groups: groups}
	for offset := from; offset < until; offset++ {
		batch.Entries = append(batch.Entries, imported(offset, transport.ImportPlain, fmt.Sprint(offset), time.Time{}))
	}
	return batch
}

func logBatch(log string, queue int32, entries ...transport.ImportEntry) transport.ImportBatch {
	return transport.ImportBatch{
		Topic: orders.Topic, Log: log, Queue: queue, Entries: entries, From: entries[0].Offset, Until: entries[len(entries)-1].Offset + 1,
	}
}

func TestAnImportIsStoredOnceHoweverMuchLaterItIsRepeated(t *testing.T) {
	b, c := startImporting(t)
	assert.EqualValues(t, 2, do(c, Import, queueBatch(100, 102)).Stored)

	b.skip(400 * 24 * time.Hour)
	c = b.connect()
	assert.Zero(t, do(c, Import, queueBatch(100, 102)).Stored)
	assert.EqualValues(t, 1, do(c, Import, queueBatch(101, 103)).Stored)
	assert.Equal(t, []transport.ImportMark{{Log: "queue", First: 100, Next: 103}}, do(c, ImportMarks, orders.Topic))

	records := recordsOf(t, do(c, Pull, pullFrom(orders, 2)))
	require.Len(t, records, 1)
	assert.Equal(t, "102", records[0].Properties.Get(record.PropertyUniqueKey))
	assert.EqualValues(t, 7, records[0].BornMillis)
	assert.EqualValues(t, 2, records[0].ReconsumeTimes)

	do(c, DeleteTopic, orders.Topic)
	do(c, PutTopic, PutTopicRequest{TopicConfig: TopicConfig(command.NewTopic(orders.Topic, 1))})
	assert.EqualValues(t, 2, do(c, Import, queueBatch(100, 102)).Stored, "a new topic starts afresh")
}

func TestAnImportedGroupSkipsOnlyWhatItHasConsumed(t *testing.T) {
	_, c := startImporting(t)
	at := func(offset int64) transport.GroupOffset {
		return transport.GroupOffset{Group: "billing", Offset: offset}
	}
	offset := func() int64 {
		return do(c, GroupOffset, GroupOffsetRequest{Group: "billing", Queue: orders, StoredOnly: true})
	}
	do(c, Import, queueBatch(100, 102, at(103)))
	assert.EqualValues(t, 2, offset(), "it waits at the end of what has been copied")

	withGap := queueBatch(102, 106, at(104))
	withGap.Entries[0] = transport.ImportEntry{Offset: 102, Kind: transport.ImportOmitted}
	do(c, Import, withGap)
	assert.EqualValues(t, 3, offset())
	assert.Equal(t, []int64{102}, do(c, ImportMarks, orders.Topic)[0].Omitted)

	do(c, Import, queueBatch(106, 106, at(101)))
	assert.EqualValues(t, 1, offset(), "it was reset in the other broker")

	do(c, CommitOffset, CommitRequest{Group: "billing", Queue: orders, Offset: 0})
	do(c, Import, queueBatch(106, 106, at(101)))
	assert.Zero(t, offset(), "a repeat undoes nothing")

	do(c, Send, message("sent here"))
	do(c, Import, queueBatch(106, 108, at(108)))
	assert.Equal(t, []string{"sent here", "106", "107"}, bodiesOf(t, do(c, Pull, pullFrom(orders, offset()))))
}

func TestADelayedMessageIsImportedOnceInWhicheverFormComesFirst(t *testing.T) {
	b, c := startImporting(t)
	due := b.Now().Add(time.Hour)
	stored := func(log string, queue int32, entries ...transport.ImportEntry) int64 {
		return do(c, Import, logBatch(log, queue, entries...)).Stored
	}
	released := func(offset int64, body string) transport.ImportEntry {
		return imported(offset, transport.ImportReleased, body, time.Time{})
	}
	assert.EqualValues(t, 1, stored("queue", 0, released(0, "released first")))
	assert.EqualValues(t, 4, stored("timers", -1,
		imported(0, transport.ImportParked, "released first", due),
		imported(1, transport.ImportParked, "twins", due), imported(2, transport.ImportParked, "twins", due),
		imported(3, transport.ImportRolled, "twins", due),
		imported(4, transport.ImportRolled, "only rolled", due), imported(5, transport.ImportRolled, "only rolled", due),
		imported(6, transport.ImportParked, "overdue", due.Add(-2*time.Hour))))
	assert.Equal(t, []string{"overdue"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 1))))

	b.skip(time.Hour)
	c = b.connect()
	assert.Equal(t, []string{"twins", "twins", "only rolled"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 2))))
	assert.Zero(t, stored("queue", 0, released(1, "twins"), released(2, "twins"), released(3, "only rolled"), released(4, "overdue")))
}

func TestARecallCancelsOnlyTheImportedTimerOfItsSlot(t *testing.T) {
	b, c := startImporting(t)
	soon, later := b.Now().Add(time.Hour), b.Now().Add(2*time.Hour)
	again := imported(1, transport.ImportParked, "a", later)
	again.Fingerprint = "sent again"
	do(c, Import, logBatch("timers", -1, imported(0, transport.ImportParked, "a", soon), again,
		imported(2, transport.ImportParked, "b", soon), imported(3, transport.ImportParked, "c", soon)))
	assert.Equal(t, transport.ImportResult{Recalled: 1}, do(c, Import, logBatch("timers", -1, imported(4, transport.ImportRecall, "a", soon))))

	handleOf := func(due time.Time) RecallRequest {
		issued := recallHandle{topic: orders.Topic, broker: "elsewhere", offsetID: fmt.Sprint(due.UnixMilli() - 999), uniqueKey: "b"}
		return RecallRequest{Topic: orders.Topic, Handle: issued.String()}
	}
	refused(c, Recall, handleOf(later), transport.ReplyNotFound, "did not issue")
	assert.Equal(t, "b", do(c, Recall, handleOf(soon)))

	b.skip(3 * time.Hour)
	c = b.connect()
	assert.Equal(t, []string{"c", "a"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 0))))
	assert.Equal(t, transport.ImportResult{TooLate: 1}, do(c, Import, logBatch("timers", -1, imported(5, transport.ImportRecall, "c", soon))))
}

func TestABadImportChangesNothing(t *testing.T) {
	b, c := startImporting(t)
	for cause, spoil := range map[string]func(*transport.ImportBatch){
		"the log's name":   func(b *transport.ImportBatch) { b.Log = "" },
		"no stretch":       func(b *transport.ImportBatch) { b.From = 5 },
		"out of order":     func(b *transport.ImportBatch) { b.Entries[1].Offset = 0 },
		"magic number":     func(b *transport.ImportBatch) { b.Entries[1].Record = []byte(strings.Repeat("x", 100)) },
		"unknown kind":     func(b *transport.ImportBatch) { b.Entries[1].Kind = 99 },
		"does not fit":     func(b *transport.ImportBatch) { b.Entries[1].Kind = transport.ImportParked },
		"the limits are":   func(batch *transport.ImportBatch) { *batch = queueBatch(0, transport.MaxImportEntries+1) },
		"the group name":   func(b *transport.ImportBatch) { b.Groups = []transport.GroupOffset{{Group: "no good"}} },
		"has queues 0 to ": func(b *transport.ImportBatch) { b.Queue, b.Entries = 1, nil },
		"ten years": func(batch *transport.ImportBatch) {
			*batch = logBatch("timers", -1, imported(0, transport.ImportParked, "a", b.Now()), imported(1, transport.ImportParked, "b", b.Now().AddDate(11, 0, 0)))
		},
	} {
		batch := queueBatch(0, 2)
		spoil(&batch)
		_, err := begin(c, Import, batch)()
		assert.ErrorContains(t, err, cause)
	}
	assert.Empty(t, do(c, ImportMarks, orders.Topic))
	do(c, Import, queueBatch(0, 1))
	assert.Equal(t, []string{"0"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 0))))
}
