package interop

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/record"
)

var sendScenarios = []scenario{
	{name: "delay-level", run: delayLevel},
	{name: "delay-level-above-table", run: delayLevelAboveTable},
	{name: "send-creates-topic", run: sendCreatesTopic},
	{name: "send-async", run: sendWith(driver.Async)},
	{name: "send-one-way", run: sendWith(driver.OneWay), only: stockClients},
	{name: "send-compressed", run: sendCompressed},
	{name: "java-application", run: javaApplication, only: plainJava},
	{name: "batch", run: batch},
	{name: "batch-delayed-member", run: batchDelayedMember, only: []family{stockGo, tminusGo}},
}

// A delayed message is not early, and arrives as it was sent.
func delayLevel(s *scene) {
	const level, queues = 2, 4
	s.setQueues(s.topic, queues)
	consumer := s.join("a", driver.Subscription{})

	messages := plain("one", "two", "three", "四")
	for i := range messages {
		messages[i].Tag, messages[i].Keys, messages[i].DelayLevel = "paid", []string{"order-1", "user-2"}, level
		messages[i].Properties = map[string]string{"region": "eu"}
	}
	due := earliest(level)
	receipts := s.produce(driver.Sync, messages...)

	got := consumer.await(len(messages))
	for i, sent := range messages {
		at := slices.Index(bodies(got), sent.Body)
		require.GreaterOrEqual(s.t, at, 0, "%s is not among %v", sent.Body, bodies(got))
		d := got[at]
		assert.False(s.t, d.At().Before(due), "came at %v, due at %v", d.At(), due)
		assert.Equal(s.t, s.topic, d.Topic)
		assert.Equal(s.t, receipts[i].Queue, d.Queue)
		assert.Equal(s.t, receipts[i].ID, d.ID)
		assert.Equal(s.t, sent.Tag, d.Tag)
		assert.Equal(s.t, sent.Keys, d.Keys)
		assert.Equal(s.t, "eu", d.Properties["region"])
	}
	stored := s.stored(s.topic)
	require.Len(s.t, stored, len(messages))
	for _, rec := range stored {
		assert.Equal(s.t, differs(s, "", "2"), rec.Properties.Get(record.PropertyDelayLevel))
	}
}

func delayLevelAboveTable(s *scene) {
	s.setQueues(s.topic, 1)
	consumer := s.join("a", driver.Subscription{})
	due := earliest(len(levels))
	s.produce(driver.Sync, driver.Outgoing{Body: "late", DelayLevel: 99})

	d := consumer.await(1)[0]
	assert.False(s.t, d.At().Before(due), "came at %v, due at %v", d.At(), due)
}

// earliest returns a time before which nothing sent from now on at a level is
// due. Brokers keep whole milliseconds.
func earliest(level int) time.Time {
	return time.Now().Truncate(time.Millisecond).Add(levels[level-1])
}

func sendCreatesTopic(s *scene) {
	s.produce(driver.Sync, plain("first")...)
	assert.Equal(s.t, []string{"first"}, storedBodies(s.awaitStored(s.topic, 1)))
	assert.EqualValues(s.t, 4, s.queues(s.topic))
}

func sendWith(mode driver.Mode) func(*scene) {
	return func(s *scene) {
		s.setQueues(s.topic, 2)
		s.produce(mode, plain("one", "two", "three")...)
		s.join("a", driver.Subscription{}).getsExactly("one", "two", "three")
	}
}

// Stock producers compress a body of over 4 KiB, and the broker passes it on as it is.
func sendCompressed(s *scene) {
	s.setQueues(s.topic, 1)
	body := strings.Repeat("squeeze ", 2000)
	s.produce(driver.Sync, driver.Outgoing{Body: body, DelayLevel: 1})

	assert.Equal(s.t, body, s.join("a", driver.Subscription{}).await(1)[0].Body)
	if s.client.family != tminusGo {
		assert.NotZero(s.t, s.stored(s.topic)[0].SysFlag&record.FlagCompressed)
	}
}

// A batch lands in one queue, in order, and each member has an id of its own.
func batch(s *scene) {
	s.setQueues(s.topic, 4)
	receipts := s.produce(driver.Batch, plain("one", "two", "three")...)
	require.Len(s.t, receipts, 3)

	stored := s.awaitStored(s.topic, 3)
	require.Equal(s.t, []string{"one", "two", "three"}, storedBodies(stored))
	for i, record := range stored {
		assert.Equal(s.t, receipts[i].Queue, record.QueueID)
		assert.Equal(s.t, receipts[i].OffsetID, record.ID())
	}
	s.join("a", driver.Subscription{}).getsExactly("one", "two", "three")
}

// RocketMQ ignores the level of a batch's member. Java's client will not send such a batch.
func batchDelayedMember(s *scene) {
	s.setQueues(s.topic, 1)
	due := earliest(2)
	_, err := s.tryProduce(driver.Batch, driver.Outgoing{Body: "delayed", DelayLevel: 2}, driver.Outgoing{Body: "plain"})
	if s.ownClientOnRocketMQ() {
		require.ErrorContains(s.t, err, "RocketMQ ignores delays within a batch")
		return
	}
	require.NoError(s.t, err)

	stored := s.awaitStored(s.topic, 2)
	require.Equal(s.t, differs(s, []string{"plain", "delayed"}, []string{"delayed", "plain"}), storedBodies(stored))
	if !s.target.isRocketMQ() {
		assert.GreaterOrEqual(s.t, stored[1].StoreMillis, due.UnixMilli())
	}
}
