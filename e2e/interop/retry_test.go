package interop

import (
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

var retryScenarios = []scenario{
	{name: "retry-by-send-back", run: retriesThenGivesUp(driver.Subscription{MaxRetries: 2})},
	{name: "retry-by-plain-send", run: retriesThenGivesUp(driver.Subscription{MaxRetries: 2, BreakSendBack: true}), only: stockClients},
	{name: "retry-sent-back-twice", run: sentBackTwice},
	{name: "retry-of-new-group", run: firstRetryOfNewGroup},
	{name: "retry-orderly-gives-up", run: orderlyGivesUp},
}

// firstRetryLevel is the delay level of a first retry. Each later one goes up a level.
const firstRetryLevel = 3

func failUntil(retries int) map[string]string {
	return map[string]string{driver.FailUntil: strconv.Itoa(retries)}
}

func (s *scene) skipWithoutFallback(sub driver.Subscription) {
	if sub.BreakSendBack && s.client.hasNoFallback {
		s.t.Skip("the client retries in place when a send-back fails")
	}
}

// With a limit of 2 a message is delivered three times, and is then a dead letter.
func retriesThenGivesUp(sub driver.Subscription) func(*scene) {
	return func(s *scene) {
		s.skipWithoutFallback(sub)
		s.setQueues(s.topic, 1)
		if s.target.isRocketMQ() { // spares the wait that firstRetryOfNewGroup is about
			s.setQueues(transport.RetryPrefix+s.group, 1)
		}
		receipt := s.produce(driver.Sync, driver.Outgoing{Body: "poison", Tag: "paid", Properties: failUntil(99)})[0]
		a := s.join("a", sub)

		dead := s.awaitStored(transport.DeadLetterPrefix+s.group, 1)
		got := a.leave()
		require.Len(s.t, got, 3)
		for i, d := range got {
			assert.Equal(s.t, i, d.Retries)
			assert.Equal(s.t, s.topic, d.Topic)
			assert.Equal(s.t, receipt.ID, d.ID)
			assert.Equal(s.t, "paid", d.Tag)
			if i > 0 {
				assert.GreaterOrEqual(s.t, d.At().Sub(got[i-1].At()), levels[firstRetryLevel+i-2]-time.Millisecond)
			}
		}
		assert.Len(s.t, s.stored(transport.RetryPrefix+s.group), 2)
		require.Equal(s.t, []string{"poison"}, storedBodies(dead))
		assert.Equal(s.t, s.topic, dead[0].Properties.Get(record.PropertyRetryTopic))
		assert.Equal(s.t, receipt.ID, dead[0].Properties.Get(record.PropertyUniqueKey))
		if !sub.BreakSendBack { // otherwise the client says where the message came from
			assert.Equal(s.t, receipt.OffsetID, dead[0].Properties.Get(record.PropertyOriginID))
		}
	}
}

// After a rebalance two members can both fail one delivery, and both send it back.
func sentBackTwice(s *scene) {
	retries := transport.RetryPrefix + s.group
	s.setQueues(s.topic, 1)
	s.produce(driver.Sync, driver.Outgoing{Body: "twice", Properties: failUntil(1)})
	s.join("a", driver.Subscription{})
	s.awaitStored(retries, 1)

	s.must(remoting.RequestSendBack, &remoting.SendBackHeader{
		Group: s.group, Position: s.stored(s.topic)[0].Position, MaxReconsumeTimes: new(int32(16)),
	}, nil)
	// A level is first in, first out, so a second retry would come before this one's.
	s.produce(driver.Sync, driver.Outgoing{Body: "last", Properties: failUntil(1)})
	want := differs(s, []string{"twice", "last"}, []string{"twice", "twice", "last"})
	assert.Equal(s.t, want, storedBodies(s.awaitStored(retries, len(want))))
}

// A client asks for its retry topic's route before the heartbeat that makes the
// group. If there is none, the first retry waits for a timer of 20 or 30 s.
func firstRetryOfNewGroup(s *scene) {
	const soonerThanTimers = 15 * time.Second
	s.setQueues(s.topic, 1)
	assert.EqualValues(s.t, differs(s, 1, 0), s.queues(transport.RetryPrefix+s.group+"-unheard-of"))
	if s.target.isRocketMQ() {
		return
	}

	s.produce(driver.Sync, driver.Outgoing{Body: "again", Properties: failUntil(1)})
	got := s.join("a", driver.Subscription{}).await(2)
	assert.Less(s.t, got[1].At().Sub(got[0].At()), soonerThanTimers)
}

// An orderly consumer retries in place. At its limit it hands the message over, and moves on.
func orderlyGivesUp(s *scene) {
	s.setQueues(s.topic, 1)
	s.produce(driver.Sync, driver.Outgoing{Body: "poison", Properties: failUntil(99)}, driver.Outgoing{Body: "next"})
	a := s.join("a", driver.Subscription{Style: driver.Orderly, MaxRetries: 2})

	dead := s.awaitStored(transport.DeadLetterPrefix+s.group, 1)
	s.eventually("the next message", func() bool { return a.has("next") })
	assert.Equal(s.t, []string{"poison"}, storedBodies(dead))
	assert.Empty(s.t, s.stored(transport.RetryPrefix+s.group))

	want := []string{"poison", "poison", "poison", "next"}
	if s.client.family == stockGo { // it counts to one past its limit
		want = append([]string{"poison"}, want...)
	}
	assert.Equal(s.t, want, bodies(a.leave()))
}
