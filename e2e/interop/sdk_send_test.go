//go:build interop

package interop

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/grpcwire"
)

var sdkSendScenarios = []sdkScenario{
	{name: "send", run: sdkSend},
	{name: "send-to-unknown-topic", run: sdkSendToUnknownTopic},
	{name: "send-mixed-types", run: sdkSendMixedTypes},
	{name: "send-fifo", run: sdkSendFIFO},
	{name: "send-delayed", run: sdkSendDelayed},
	{name: "recall", run: sdkRecall, without: []family{springSDK}},
	{name: "transactions", run: sdkTransactions},
}

// A message arrives with all that it was sent with.
func sdkSend(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	sent := driver.Outgoing{Body: "héllo", Tag: "paid", Keys: []string{"order-1", "user-2"}, Properties: map[string]string{"city": "Zürich"}}
	receipt := s.produce(driver.Sync, sent)[0]

	a := s.join("a", driver.Subscription{})
	a.getsExactly(sent.Body)
	got := a.deliveries()[0]
	assert.Equal(s.t, receipt.ID, got.ID)
	assert.Equal(s.t, s.topic, got.Topic)
	assert.Equal(s.t, sent.Tag, got.Tag)
	assert.ElementsMatch(s.t, sent.Keys, got.Keys)
	assert.Subset(s.t, got.Properties, sent.Properties)
	assert.Zero(s.t, got.Retries)
}

func sdkSendToUnknownTopic(s *sdkScene) {
	_, err := s.tryProduce(driver.Sync, plain("first")...)
	s.requireCode(sendToUnknownTopic.at(s), err)
	if err == nil {
		assert.Equal(s.t, []string{"first"}, storedBodies(s.awaitStored(s.topic, 1)))
	}
}

func sdkSendMixedTypes(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	s.produce(driver.Sync, plain("normal")...)
	_, fifo := s.tryProduce(driver.Sync, driver.Outgoing{Body: "fifo", OrderKey: "k"})
	_, delayed := s.tryProduce(driver.Sync, driver.Outgoing{Body: "delayed", AtMillis: dueIn(time.Second).UnixMilli()})
	_, transactional := s.tryProduce(driver.Transactional, transaction("transactional", driver.Commit, driver.Commit))
	for _, err := range []error{fifo, delayed, transactional} {
		require.Equal(s.t, takesMixedTypes.at(s), err == nil, err)
	}
	if takesMixedTypes.at(s) {
		assert.ElementsMatch(s.t, []string{"normal", "fifo", "delayed", "transactional"}, storedBodies(s.awaitStored(s.topic, 4)))
	}
}

// A message group stays in one queue and in order, and groups spread over the queues.
func sdkSendFIFO(s *sdkScene) {
	const keys, rounds = 8, 3
	s.declare(grpcwire.MessageType_FIFO)
	s.produce(driver.Sync, inOrder(keys, rounds)...)

	var history []driver.Delivery
	queueOf, used := map[string]int32{}, map[int32]bool{}
	for _, r := range s.awaitStored(s.topic, keys*rounds) {
		key := r.Properties.Get(propertyOrderKey)
		if queue, seen := queueOf[key]; seen {
			assert.Equal(s.t, queue, r.QueueID, "the queue of key %s", key)
		}
		queueOf[key], used[r.QueueID] = r.QueueID, true
		history = append(history, driver.Delivery{Body: string(r.Body)})
	}
	assert.Len(s.t, queueOf, keys)
	assert.Greater(s.t, len(used), 1)
	assert.NoError(s.t, checkOrder(history))
}

// propertyOrderKey is where a Remoting client finds the message group.
const propertyOrderKey = "__SHARDINGKEY"

// inOrder returns rounds of one message for each key, in the form that checkOrder reads.
func inOrder(keys int, rounds int64) []driver.Outgoing {
	var messages []driver.Outgoing
	for round := range rounds {
		for key := range keys {
			messages = append(messages, driver.Outgoing{Body: loadBody(key, round), OrderKey: fmt.Sprint("key-", key)})
		}
	}
	return messages
}

// dueIn returns a whole second, since Python's SDK sends no less, at least delay from now.
func dueIn(delay time.Duration) time.Time {
	return time.Now().Add(delay + time.Second).Truncate(time.Second)
}

func sdkSendDelayed(s *sdkScene) {
	s.declare(grpcwire.MessageType_DELAY)
	a := s.joinSimple("a", driver.Subscription{})
	_, err := s.tryProduce(driver.Sync, driver.Outgoing{Body: "next year", AtMillis: dueIn(365 * 24 * time.Hour).UnixMilli()})
	s.requireCode(sendForNextYear.at(s), err)
	due := dueIn(3 * time.Second)
	receipt := s.produce(driver.Sync, driver.Outgoing{Body: "soon", AtMillis: due.UnixMilli()})[0]

	got := a.receive(1, time.Minute)
	require.Equal(s.t, []string{"soon"}, bodies(got))
	assert.Equal(s.t, receipt.ID, got[0].ID)
	assert.LessOrEqual(s.t, due.Sub(got[0].At()), timerMayBeEarlyBy.at(s), "it came early")
	// The starter takes a delay, and adds it to a later reading of the clock.
	assert.WithinRange(s.t, time.UnixMilli(got[0].DueMillis), due, due.Add(time.Second))
	a.leave()
}

// A recalled message never comes, though one that is due after it does.
func sdkRecall(s *sdkScene) {
	s.declare(grpcwire.MessageType_DELAY)
	const delay = 10 * time.Second // time enough to recall on a busy machine
	// The first send waits for its producer to start, which could use up the delay.
	s.produce(driver.Sync, driver.Outgoing{Body: "much later", AtMillis: dueIn(time.Hour).UnixMilli()})
	due := dueIn(delay)
	receipts := s.produce(driver.Sync,
		driver.Outgoing{Body: "recalled", AtMillis: due.UnixMilli()},
		driver.Outgoing{Body: "kept", AtMillis: due.Add(2 * time.Second).UnixMilli()},
	)
	require.NoError(s.t, s.recall(receipts[0]))
	assert.Equal(s.t, []string{"kept"}, storedBodies(s.awaitStored(s.topic, 1)))
}

// Only what is committed comes into sight, whether at once or when the broker asks.
func sdkTransactions(s *sdkScene) {
	s.declare(grpcwire.MessageType_TRANSACTION)
	receipts := s.produce(driver.Transactional,
		transaction("rolled back", driver.Rollback, undecided),
		transaction("rolled back on check", undecided, driver.Rollback),
		transaction("never decided", undecided, undecided),
		transaction("committed", driver.Commit, undecided),
		transaction("committed on check", undecided, driver.Commit),
	)
	want := map[string]string{"committed": receipts[3].ID, "committed on check": receipts[4].ID}
	a := s.join("a", driver.Subscription{})
	s.eventually("both commits", func() bool { return a.has("committed") && a.has("committed on check") })

	got := map[string]string{}
	for _, d := range a.leave() {
		got[d.Body] = d.ID
	}
	assert.Equal(s.t, want, got)
	if !s.on.isRocketMQ() { // which commits twice if it asks again before an answer comes
		s.eventually("only one to stay undecided", func() bool { return s.countPending(s.broker) == 1 })
		assert.Len(s.t, s.stored(s.topic), len(want))
	}
}
