package core

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

func TestLagLeavesOutWhatWasAcknowledgedOutOfOrder(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.send("a", "b", "c")
	c.ack(c.receives(poll(), "a#1", "b#1", "c#1")[1:]...)
	b.pass(time.Hour)
	c.receives(poll(), "a#2")
	c.send("d")

	report := do(c, ReportGroup, billing.Group)
	assert.Equal(t, transport.Lag{Behind: 2, InFlight: 1, Oldest: do(c, FirstStored, orders)}, report.Lag)
	assert.EqualValues(t, 1, report.Redelivered)
	require.Len(t, report.Topics, 1)
	assert.True(t, report.Topics[0].Leased)
	progress := do(c, Progress, billing).Queues[0]
	assert.EqualValues(t, 2, progress.End-progress.Next)
}

func TestTheLifeOfALeasedMessage(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.send("first")
	id := do(c, Send, message("a")).UniqueKey
	life := func(fate transport.Fate, failures int) transport.GroupLife {
		t.Helper()
		in := do(c, Life, LifeRequest{Word: id})[0].Groups[0]
		assert.Equal(t, fate, in.Fate)
		assert.Equal(t, failures, in.Failures)
		return in
	}
	c.receives(poll(justOne, renewedBy("stuck")), "first#1")
	assert.Equal(t, transport.GroupLife{Group: billing.Group, Fate: transport.FateWaiting, Obstacle: transport.ObstacleNext}, life(transport.FateWaiting, 0))
	token := c.receives(poll(), "a#1")[0].Token
	assert.WithinDuration(t, time.UnixMilli(token).Add(time.Hour), life(transport.FateInFlight, 0).NextRetry, time.Second)

	b.pass(time.Hour)
	assert.Equal(t, transport.ObstacleNoMembers, life(transport.FateWaiting, 1).Obstacle)
	receipt := c.receives(poll(renewedBy("other")), "a#2")[0]
	assert.Zero(t, life(transport.FateInFlight, 1).NextRetry)
	do(c, GiveUp, GiveUpRequest{billing.Group, receipt})
	life(transport.FateDead, 2)

	do(c, Resend, DeadLetterRequest{billing.Group, id})
	assert.Equal(t, transport.ObstacleNext, life(transport.FateWaiting, 0).Obstacle)
	receipts := c.receives(poll(), "a#1")
	life(transport.FateInFlight, 0)
	c.ack(receipts...)
	life(transport.FateConsumed, 0)
}

func TestOnlyAForcedResetSkipsAnOpenMessage(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.send("a")
	b.pass(time.Second)
	between := b.Now().UnixMilli()
	c.send("b")
	c.ack(c.receives(poll(), "a#1", "b#1")[1])

	assert.Equal(t, []QueueOffset{{orders, 0}}, do(c, Reset, ResetRequest{GroupTopic: billing, Millis: between}))
	c.receives(poll(), "a#1", "b#1")
	assert.Equal(t, []QueueOffset{{orders, 1}}, do(c, Reset, ResetRequest{GroupTopic: billing, Millis: between, Force: true}))
	b.pass(time.Hour)
	c.receives(poll(), "b#1")

	do(c, Unsubscribe, billing)
	assert.Empty(t, do(c, ReportGroup, billing.Group).Topics)
}

func TestAnOpenMessageDoesNotMakeAGroupSlow(t *testing.T) {
	const limit = 1000
	b := startBroker(t)
	c, large := b.connect(), strings.Repeat("x", 2*limit)
	tooSlow := func() bool {
		reason, err := b.node.serving().whyTooSlow(billing.Group, limit)
		require.NoError(t, err)
		return reason != ""
	}
	c.send("a", large)
	c.receives(poll(justOne), "a#1")
	assert.True(t, tooSlow())
	c.ack(c.receives(poll(), large+"#1")...)
	assert.False(t, tooSlow())
}

func TestARetryFromPullingComesToAGroupThatNowReceives(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.send("a")
	do(c, SendBack, SendBackRequest{Group: billing.Group})
	do(c, CommitOffset, CommitRequest{billing.Group, orders, 1})
	c.receives(poll())

	b.skip(time.Minute)
	c = b.connect()
	c.receives(poll(longPoll), "a#2")

	// A member that pulls the retry topic takes it over, with what is open.
	retries := Queue{Topic: transport.RetryPrefix + billing.Group}
	assert.Equal(t, []string{"a"}, bodiesOf(t, do(c, Pull, pullFrom(retries, 0))))
	do(c, Heartbeat, HeartbeatRequest{ClientID: "java", Consumers: []Consumer{{
		Group: billing.Group, Type: transport.ConsumePush, Subscriptions: []Subscription{{Topic: orders.Topic}, {Topic: retries.Topic}},
	}}})
	b.pass(command.MaxInvisibility)
	c.receives(poll())
}
