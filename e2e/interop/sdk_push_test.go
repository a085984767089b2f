//go:build interop

package interop

import (
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/grpcwire"
)

var sdkPushScenarios = []sdkScenario{
	{name: "push-retry", run: pushRetry},
	{name: "push-dead-letter", run: pushDeadLetter},
	{name: "push-fifo", run: pushFIFO},
	{name: "push-fifo-dead-letter", run: pushFIFODeadLetter},
	{name: "push-renewal", run: pushRenewal, slow: true},
}

// always is more retries than any group allows.
const always = 1000

// followsRetryPolicy is false for Node's SDK on RocketMQ, whose policy lists its delays. The SDK
// ignores such a policy, so it retries at once, and in a FIFO group gives up after one attempt.
func (s *sdkScene) followsRetryPolicy() bool {
	return s.client.family != nodeSDK || nodeFollowsRetryPolicy.at(s)
}

// holdFor returns the properties of a message whose handler takes so long.
func holdFor(d time.Duration) map[string]string {
	return map[string]string{driver.HoldMillis: strconv.FormatInt(d.Milliseconds(), 10)}
}

// A failed message comes again after the first delay of the group's policy.
func pushRetry(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	receipt := s.produce(driver.Sync, driver.Outgoing{Body: "again", Properties: failUntil(1)})[0]
	a := s.join("a", driver.Subscription{})
	a.await(2)

	got := a.leave()
	require.Equal(s.t, []int{0, 1}, retriesOf(got))
	assert.Equal(s.t, receipt.ID, got[1].ID)
	assert.Equal(s.t, s.topic, got[1].Topic)
	if s.followsRetryPolicy() {
		assert.GreaterOrEqual(s.t, got[1].At().Sub(got[0].At()), time.Second-time.Millisecond) // brokers keep milliseconds
	}
}

func retriesOf(deliveries []driver.Delivery) []int {
	all := make([]int, len(deliveries))
	for i, d := range deliveries {
		all[i] = d.Retries
	}
	return all
}

func pushDeadLetter(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	s.setGroup("-r", "1")
	s.produce(driver.Sync, driver.Outgoing{Body: "poison", Properties: failUntil(always)})
	a := s.join("a", driver.Subscription{})
	assert.Equal(s.t, []string{"poison"}, s.deadLetters())
	assert.Equal(s.t, []int{0, 1}, retriesOf(a.leave()))
}

// Two members of a FIFO group keep each key in order, past a message that is slow and fails once.
func pushFIFO(s *sdkScene) {
	const keys, rounds, hold = 3, 4, 2 * time.Second
	s.declare(grpcwire.MessageType_FIFO)
	s.setGroup("-o", "true")
	messages := inOrder(keys, rounds)
	slow := &messages[0]
	slow.Properties = holdFor(hold)
	want, attempts := map[string][]string{}, len(messages)
	if s.followsRetryPolicy() {
		slow.Properties[driver.FailUntil] = "1"
		want[slow.OrderKey], attempts = []string{slow.Body}, attempts+1
	}
	for _, m := range messages {
		want[m.OrderKey] = append(want[m.OrderKey], m.Body)
	}

	s.produce(driver.Sync, messages[:keys]...)
	a, b := s.join("a", driver.Subscription{}), s.join("b", driver.Subscription{})
	s.eventually("the slow message", func() bool { return a.has(slow.Body) || b.has(slow.Body) })
	// These arrive while it is being handled, and either member may poll for them.
	s.produce(driver.Sync, messages[keys:]...)
	s.eventually("every message", func() bool { return len(a.deliveries())+len(b.deliveries()) >= attempts })

	history := append(a.deliveries(), b.deliveries()...)
	slices.SortStableFunc(history, func(x, y driver.Delivery) int { return x.At().Compare(y.At()) })
	got := map[string][]driver.Delivery{}
	for _, d := range history {
		got[d.OrderKey] = append(got[d.OrderKey], d)
	}
	for key := range want {
		require.Equal(s.t, want[key], bodies(got[key]), key)
	}
	behind := got[slow.OrderKey]
	assert.GreaterOrEqual(s.t, behind[1].At().Sub(behind[0].At()), hold-time.Millisecond, "the slow message was overtaken")
}

// A FIFO consumer gives up on a message by itself, and only then goes on.
func pushFIFODeadLetter(s *sdkScene) {
	s.declare(grpcwire.MessageType_FIFO)
	s.setGroup("-o", "true", "-r", "1")
	s.produce(driver.Sync,
		driver.Outgoing{Body: "poison", OrderKey: "k", Properties: failUntil(always)},
		driver.Outgoing{Body: "behind", OrderKey: "k"},
	)
	a := s.join("a", driver.Subscription{})
	assert.Equal(s.t, []string{"poison"}, s.deadLetters())
	// A new receive gets this one, and only if the dead letter no longer blocks the queue.
	s.produce(driver.Sync, driver.Outgoing{Body: "later", OrderKey: "k"})
	s.eventually("the last message", func() bool { return a.has("later") })
	want := []string{"poison", "poison", "behind", "later"}
	if !s.followsRetryPolicy() {
		want = want[1:]
	}
	assert.Equal(s.t, want, bodies(a.leave()))
}

// A message stays with a handler that takes longer than the 60 s of a first
// lease, and its first receipt still acknowledges it.
func pushRenewal(s *sdkScene) {
	const hold = 75 * time.Second
	s.declare(grpcwire.MessageType_NORMAL)
	s.produce(driver.Sync, driver.Outgoing{Body: "slow", Properties: holdFor(hold)})
	a := s.join("a", driver.Subscription{})
	done := a.await(1)[0].At().Add(hold + 2*clockSlack)

	rival := s.joinSimple("rival", driver.Subscription{})
	for time.Now().Before(done) {
		rival.getsNothing()
	}
	assert.Len(s.t, a.leave(), 1)
	// What a member leaves unacknowledged is back in a second.
	rival.getsNothing()
	rival.leave()
}
