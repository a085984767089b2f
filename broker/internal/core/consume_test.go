package core

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func join(c *testClient, clientID, tags string) {
	do(c, Heartbeat, HeartbeatRequest{ClientID: clientID, Consumers: []Consumer{{
		Group: "billing", Type: transport.ConsumePush, Model: transport.ModelClustering, From: transport.FromFirstOffset,
		Subscriptions: []Subscription{{Topic: orders.Topic, FilterKind: transport.FilterTag, Filter: tags}},
	}}})
}

func TestAHeldPullTakesItsMembersFilter(t *testing.T) {
	c := startBroker(t).connect()
	do(c, Send, message("other", record.PropertyTags, "refund"))
	join(c, "a", "paid")
	pull := pullFrom(orders, 0)
	pull.HasFilter = false
	held := begin(c, Pull, pull)
	do(c, Send, message("wanted", record.PropertyTags, "paid"))

	reply, err := held()
	require.NoError(t, err)
	assert.Equal(t, []string{"wanted"}, bodiesOf(t, reply))
	assert.EqualValues(t, 2, reply.Next)
}

func TestAHeldPullEndsWithItsTerm(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	do(c, Send, message("x"))
	held := begin(c, Pull, pullFrom(orders, 1))
	b.elect()
	reply, err := held()
	require.NoError(t, err)
	assert.Equal(t, PullNothingNew, reply.Outcome)
	assert.EqualValues(t, 1, reply.Next)
}

func TestAResetMovesARunningConsumer(t *testing.T) {
	c := startBroker(t).connect()
	do(c, Send, message("x"))
	join(c, "a", "*")
	do(c, CommitOffset, CommitRequest{"billing", orders, 1})
	assert.Equal(t, []QueueOffset{{orders, 0}}, do(c, Reset, ResetRequest{GroupTopic: GroupTopic{"billing", orders.Topic}}))

	refused(c, CommitOffset, CommitRequest{"billing", orders, 1}, transport.ReplyOffsetMoved, "reset")
	assert.Equal(t, PullReply{Outcome: PullOffsetMoved, Max: 1}, do(c, Pull, pullFrom(orders, 1)))
	assert.Equal(t, []string{"x"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 0))))
	assert.Zero(t, do(c, GroupOffset, GroupOffsetRequest{Group: "billing", Queue: orders}))
}

func TestAGroupThatIsSwitchedOffGetsNothing(t *testing.T) {
	c := startBroker(t).connect()
	do(c, Send, message("x"))
	do(c, PutGroup, GroupConfig{Name: "billing", Reason: "an audit"})
	refused(c, Pull, pullFrom(orders, 0), transport.ReplyNoPermission, "an audit")
	do(c, PutGroup, GroupConfig{Name: "billing", Enabled: true})
	assert.Equal(t, PullFound, do(c, Pull, pullFrom(orders, 0)).Outcome)
}

func TestAFailedMessageIsRetriedAndThenADeadLetter(t *testing.T) {
	b := startBroker(t)
	c, retries := b.connect(), Queue{Topic: transport.RetryPrefix + "billing"}
	id := do(c, Send, message("x")).UniqueKey
	join(c, "a", "*")
	fail := func(queue Queue) {
		position := recordsOf(t, do(c, Pull, pullFrom(queue, 0)))[0].Position
		for range 2 { // a repeat changes nothing
			do(c, SendBack, SendBackRequest{Group: "billing", Position: position, MaxReconsumeTimes: new(int32(1))})
		}
	}
	fate := func() transport.Fate { return do(c, Life, LifeRequest{Word: id})[0].Groups[0].Fate }
	fail(orders)
	assert.Equal(t, transport.FateRetrying, fate())

	b.skip(time.Minute)
	c = b.connect()
	fail(retries)
	assert.Equal(t, transport.FateDead, fate())
	assert.Len(t, do(c, ListDeadLetters, DeadLettersRequest{Group: "billing"}).Letters, 1)

	assert.True(t, do(c, Resend, DeadLetterRequest{"billing", id}))
	assert.False(t, do(c, Resend, DeadLetterRequest{"billing", id}))
	assert.Equal(t, []string{"x"}, bodiesOf(t, do(c, Pull, pullFrom(retries, 1))))
}

func TestAQueueIsLockedByOneMember(t *testing.T) {
	c := startBroker(t).connect()
	do(c, Send, message("x"))
	as := func(clientID string) LockRequest {
		return LockRequest{Membership{"billing", clientID}, []Queue{orders}}
	}
	assert.Equal(t, []Queue{orders}, do(c, LockQueues, as("a")))
	assert.Empty(t, do(c, LockQueues, as("b")))
	do(c, UnlockQueues, as("a"))
	assert.Equal(t, []Queue{orders}, do(c, LockQueues, as("b")))
}

func TestAMemberLeavesWithItsGoodbye(t *testing.T) {
	b := startBroker(t)
	leaving, lost := b.connect(), b.connect()
	join(leaving, "a", "*")
	join(lost, "b", "*")
	do(leaving, Goodbye, None{})
	lost.Close()
	assert.Equal(t, []string{"b"}, do(b.connect(), MemberIDs, "billing"))
}
