//go:build interop

package interop

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/record"
)

// popScenarios are for Java 5's Remoting client.
var popScenarios = []sdkScenario{
	{name: "pop", run: pop},
	{name: "pop-retry", run: popRetry},
	{name: "pop-not-set", run: popNotSet},
	{name: "pop-retry-limit", run: popRetryLimit, slow: true},
}

// propertyReceipt is on a message that came by POP.
const propertyReceipt = "POP_CK"

func (s *sdkScene) setPopMode() {
	s.t.Helper()
	s.declare(grpcwire.MessageType_NORMAL)
	s.setQueues(s.topic, 4)
	s.mqadmin("setConsumeMode", "-t", s.topic, "-g", s.group, "-m", "POP")
}

// One member takes from every queue, by its filter, and its acknowledgements move the group's offsets.
func pop(s *sdkScene) {
	s.setPopMode()
	want := []string{"0", "1", "2", "3"}
	require.NoError(s.t, s.trySend(s.topic, 0, "unwanted", property(record.PropertyTags, "other")).Err())
	for queue, body := range want {
		require.NoError(s.t, s.trySend(s.topic, int32(queue), body, property(record.PropertyTags, "wanted")).Err())
	}
	a := s.join("a", driver.Subscription{Style: driver.Pop, Tags: "wanted"})
	for _, d := range a.await(len(want)) {
		assert.Contains(s.t, d.Properties, propertyReceipt)
	}
	for queue, end := range []int64{2, 1, 1, 1} {
		s.eventually("the group's offset", func() bool { return s.committed(s.group, s.topic, int32(queue)) == end })
	}
	a.getsExactly(want...)
}

func popRetry(s *sdkScene) {
	s.setPopMode()
	receipt := s.produce(driver.Sync, driver.Outgoing{Body: "again", Properties: failUntil(1)})[0]
	a := s.join("a", driver.Subscription{Style: driver.Pop})
	a.await(2)

	got := a.leave()
	require.Equal(s.t, []int{0, 1}, retriesOf(got))
	assert.Equal(s.t, receipt.ID, got[1].ID)
	assert.Equal(s.t, s.topic, got[1].Topic)
	assert.Contains(s.t, got[1].Properties, propertyReceipt)
}

// Until its group is set to POP, such a consumer pulls the queues that the broker assigns.
func popNotSet(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	s.setQueues(s.topic, 2)
	s.put(s.topic, 0, "0")
	s.put(s.topic, 1, "1")
	a := s.join("a", driver.Subscription{Style: driver.Pop})
	a.getsExactly("0", "1")
	assert.NotContains(s.t, a.deliveries()[0].Properties, propertyReceipt)
}

// The client makes no dead letters: past its own limit it acknowledges a message that failed.
func popRetryLimit(s *sdkScene) {
	s.setPopMode()
	s.setGroup("-r", "1")
	s.produce(driver.Sync, driver.Outgoing{Body: "poison", Properties: failUntil(always)})
	a := s.join("a", driver.Subscription{Style: driver.Pop})
	a.await(2)
	if popHonoursRetryLimit.at(s) {
		assert.Equal(s.t, []string{"poison"}, s.deadLetters())
		assert.Equal(s.t, []int{0, 1}, retriesOf(a.leave()))
		return
	}
	a.await(3)
	a.leave()
	assert.Empty(s.t, s.stored(s.deadLetterTopic()))
}
