package core

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func TestASessionsSendsKeepTheirOrder(t *testing.T) {
	c := startBroker(t).connect()
	var sent []string
	var waits []func() (SendReply, error)
	for i := range 100 {
		sent = append(sent, strconv.Itoa(i))
		waits = append(waits, begin(c, Send, message(sent[i])))
	}
	for i, wait := range waits {
		reply, err := wait()
		require.NoError(t, err)
		assert.EqualValues(t, i, reply.QueueOffset)
	}
	assert.Equal(t, sent, bodiesOf(t, do(c, Pull, pullFrom(orders, 0))))
}

func TestABadSendIsRefusedWithItsCause(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	refused(c, Send, message(""), transport.ReplyIllegalMessage, "the body is empty")
	refused(c, Send, message(strings.Repeat("x", 5<<20)), transport.ReplyIllegalMessage, "maxMessageSize")
	refused(c, Send, message("x", record.PropertyDelayLevel, "soon"), transport.ReplyIllegalMessage, "not a whole number")
	refused(c, Send, message("x", record.PropertyDueMillis, "1800000000"), transport.ReplyIllegalMessage, "looks like seconds")
	refused(c, Send, message("x", record.PropertyReplaceKey, "k"), transport.ReplyIllegalMessage, "not one of the message's keys")
	refused(c, Send, SendRequest{Queue: Queue{Topic: transport.ScheduleTopic}}, transport.ReplyNoPermission, "reserved")
	b.full.Store(new(errors.New("the disk is full")))
	refused(c, Send, message("x"), transport.ReplyUnavailable, "the disk is full")
	refused(c, GetTopic, orders.Topic, transport.ReplyNoTopic, "orders")
}

func TestASendWhoseOutcomeWasLostIsStoredOnceWhenRepeated(t *testing.T) {
	b := startBroker(t)
	send := message("once")
	send.IdempotencyKey = "key"
	old := b.connect()
	b.term.loseOutcomes.Store(true)
	refused(old, Send, send, transport.ReplyOutcomeUnknown, "may or may not")

	b.elect()
	refused(old, Send, send, ReplyNotLeader, "not the leader")
	c := b.connect()
	assert.Zero(t, do(c, Send, send).QueueOffset)
	assert.Equal(t, []string{"once"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 0))))
}

func TestADelayedMessageIsCancelledMovedOrReleased(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	sent := map[string]SendReply{}
	for _, key := range []string{"cancelled", "recalled", "moved", "released"} {
		sent[key] = do(c, Send, message(key, record.PropertyKeys, key, record.PropertyDelaySeconds, "3600"))
	}
	byKey := func(key string) Selector { return Selector{Topic: orders.Topic, Key: key} }
	assert.Equal(t, 1, do(c, Amend, AmendRequest{Selector: byKey("cancelled"), Cancel: true}).Changed)
	assert.Equal(t, 1, do(c, Amend, AmendRequest{Selector: byKey("moved"), AfterMillis: (3 * time.Hour).Milliseconds()}).Changed)
	assert.Equal(t, sent["recalled"].UniqueKey, do(c, Recall, RecallRequest{orders.Topic, sent["recalled"].RecallHandle}))
	assert.EqualValues(t, 2, do(c, CountPending, PendingRequest{Selector: byKey("")}))
	assert.Zero(t, do(c, MaxOffset, MaxOffsetRequest{Queue: orders}))

	b.skip(2 * time.Hour)
	c = b.connect()
	assert.Equal(t, []string{"released"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 0))))
	assert.Equal(t, AmendReply{State: transport.StateDelivered}, do(c, Amend, AmendRequest{Selector: byKey("released"), Cancel: true}))
	refused(c, Recall, RecallRequest{orders.Topic, sent["released"].RecallHandle}, transport.ReplyIllegalOperation, "too late")
	pending := do(c, ListPending, PendingRequest{Selector: byKey("")}).Messages
	require.Len(t, pending, 1)
	assert.Equal(t, []string{"moved"}, pending[0].Keys)
}

func TestAHalfMessageWaitsForItsProducer(t *testing.T) {
	c := startBroker(t).connect()
	do(c, Send, message("paid", record.PropertyTransaction, "true", record.PropertyCheckImmunity, "1"))
	var half record.Record
	select {
	case notice := <-c.notices:
		half = recordsOf(t, PullReply{Records: notice.HalfMessage})[0]
	case <-time.After(waitLimit):
		require.FailNow(t, "the producer was not asked")
	}
	end := EndTransactionRequest{ProducerGroup: "shop", Position: half.Position}
	do(c, EndTransaction, end)
	assert.Zero(t, do(c, MaxOffset, MaxOffsetRequest{Queue: orders}), "no decision changes nothing")
	end.Decision = record.FlagCommitted
	do(c, EndTransaction, end)
	assert.Equal(t, []string{"paid"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 0))))
}
