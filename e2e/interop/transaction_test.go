package interop

import (
	"maps"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

var transactionScenarios = []scenario{
	{name: "transactions", run: transactions, only: []family{stockGo, java4, java5}},
	{name: "transaction-with-delay", run: transactionWithDelay, only: []family{stockGo, java4, java5}},
	{name: "transaction-sent-on", run: transactionSentOn, only: []family{stockGo}},
}

// undecided is the decision of a producer that does not know yet.
const undecided = "UNKNOWN"

// transaction returns a message with what its producer decides at once, and when the broker asks.
func transaction(body, decision, onCheck string) driver.Outgoing {
	return driver.Outgoing{Body: body, Properties: map[string]string{driver.Decision: decision, driver.DecisionOnCheck: onCheck}}
}

// Only what is committed comes into sight, whether at once or when the broker asks.
func transactions(s *scene) {
	s.setQueues(s.topic, 1)
	receipts := s.produce(driver.Transactional,
		transaction("rolled back", driver.Rollback, undecided),
		transaction("rolled back on check", undecided, driver.Rollback),
		transaction("never decided", undecided, undecided),
		transaction("committed", driver.Commit, undecided),
		transaction("committed on check", undecided, driver.Commit),
	)
	want := map[string]string{"committed": receipts[3].ID, "committed on check": receipts[4].ID}
	consumer := s.join("a", driver.Subscription{})
	s.eventually("both commits", func() bool { return consumer.has("committed") && consumer.has("committed on check") })

	got := map[string]string{}
	for _, d := range consumer.leave() {
		got[d.Body] = d.ID
	}
	assert.Equal(s.t, want, got)
	if !s.target.isRocketMQ() { // which commits twice if it asks again before an answer comes
		assert.Len(s.t, s.stored(s.topic), len(want))
	}
}

// A committed message waits out its delay. RocketMQ acknowledges it and never delivers it.
func transactionWithDelay(s *scene) {
	s.setQueues(s.topic, 1)
	delayed := transaction("delayed", driver.Commit, driver.Commit)
	if s.client.family == java4 {
		delayed.Properties["TIMER_DELAY_MS"] = "2000" // it drops a level, but does not know timers
	} else {
		delayed.DelayLevel = 2
	}
	due := earliest(2)
	_, err := s.tryProduce(driver.Transactional, delayed)
	if s.client.family == java5 {
		require.ErrorContains(s.t, err, "do not support delayed delivery", "this client refuses by itself")
		return
	}
	require.NoError(s.t, err)
	s.produce(driver.Sync, driver.Outgoing{Body: "later", DelayLevel: len(levels)})

	want := differs(s, []string{"delayed", "later"}, []string{"later"})
	stored := s.awaitStored(s.topic, len(want))
	require.ElementsMatch(s.t, want, storedBodies(stored))
	assert.GreaterOrEqual(s.t, stored[0].StoreMillis, due.UnixMilli())
}

// A consumer sends on a message that came from a transaction, with all of its
// properties. It is a plain message: alone, in a batch, or as a retry.
func transactionSentOn(s *scene) {
	if s.target.isRocketMQ() {
		s.t.Skip("transactionSentOnByJava shows what RocketMQ does")
	}
	s.setQueues(s.topic, 1)
	s.produce(driver.Transactional, transaction("first", driver.Commit, driver.Commit))
	consumer := s.join("a", driver.Subscription{})
	received := consumer.await(1)[0].Properties
	consumer.leave()
	fromVersion1 := maps.Clone(received)
	fromVersion1[record.PropertyTransaction] = "true"
	// A producer of the first group would commit it, if it were asked.
	received[driver.DecisionOnCheck], fromVersion1[driver.DecisionOnCheck] = undecided, undecided

	messages := []driver.Outgoing{{Body: "again", Properties: received}, {Body: "from version 1", Properties: fromVersion1}}
	s.produce(driver.Sync, messages...)
	s.produce(driver.Batch, messages...)
	// The tested clients take TRAN_MSG off the send that asks for a retry. Java before 4.6.1 does not.
	retries := transport.RetryPrefix + s.group
	fallback := property(record.PropertyTransaction, "true").With(record.PropertyProducerGroup, inspectorGroup)
	require.NoError(s.t, s.trySend(retries, 0, "retry", fallback).Err())

	for _, r := range append(s.awaitStored(s.topic, 5)[1:], s.awaitStored(retries, 1)...) {
		assert.Zero(s.t, r.SysFlag&record.FlagTransaction)
		assert.Empty(s.t, r.Properties.Get(record.PropertyTransaction))
	}
}
