package core

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

var billing = GroupTopic{"billing", orders.Topic}

// poll is not held, and hides what it gets for an hour.
func poll(changes ...func(*ReceiveRequest)) ReceiveRequest {
	r := ReceiveRequest{Group: billing.Group, Topic: billing.Topic, QueueID: -1, MaxMessages: 32, InvisibleMillis: time.Hour.Milliseconds()}
	for _, change := range changes {
		change(&r)
	}
	return r
}

func longPoll(r *ReceiveRequest) { r.HoldMillis = waitLimit.Milliseconds() }
func justOne(r *ReceiveRequest)  { r.MaxMessages = 1 }

func renewedBy(clientID string) func(*ReceiveRequest) {
	return func(r *ReceiveRequest) { r.ClientID, r.AutoRenew = clientID, true }
}

// delivered describes each message as its body and its attempt.
func delivered(t testing.TB, reply ReceiveReply) (all []string) {
	for _, d := range reply.Deliveries {
		r, _, err := record.Decode(d.Record)
		require.NoError(t, err)
		all = append(all, fmt.Sprintf("%s#%d", r.Body, d.Attempt))
	}
	return all
}

func (c *testClient) receives(r ReceiveRequest, want ...string) (receipts []Receipt) {
	c.t.Helper()
	reply := do(c, Receive, r)
	require.Equal(c.t, want, delivered(c.t, reply))
	for _, d := range reply.Deliveries {
		receipts = append(receipts, d.Receipt)
	}
	return receipts
}

func (c *testClient) send(bodies ...string) {
	for _, body := range bodies {
		do(c, Send, message(body))
	}
}

func (c *testClient) ack(receipts ...Receipt) []bool {
	return do(c, Ack, AckRequest{billing.Group, receipts})
}

// pass moves the clock on, under the same leader.
func (b *testBroker) pass(d time.Duration) { b.ahead.Add(int64(d)) }

func (b *testBroker) entries() uint64 { return b.node.state.View().Progress().AppliedIndex }

func TestOnlyWhatWasNotAcknowledgedComesAgain(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.send("a", "b")
	first := c.receives(poll(), "a#1", "b#1")
	assert.Equal(t, first[0].Token, first[1].Token)
	assert.Equal(t, []bool{true}, c.ack(first[1]))
	c.receives(poll())

	b.skip(time.Hour)
	c = b.connect()
	second := c.receives(poll(), "a#2")
	forged := Receipt{Queue{Topic: strings.Repeat("x", 1<<20)}, 0, 1}
	assert.Equal(t, []bool{false, true, false, true}, c.ack(first[0], first[1], forged, second[0]))
	refused(c, ChangeInvisibility, InvisibilityRequest{Group: billing.Group, Receipt: second[0], InvisibleMillis: 0}, transport.ReplyStaleReceipt, "acknowledged")
	refused(c, GiveUp, GiveUpRequest{billing.Group, forged}, transport.ReplyStaleReceipt, "never given")
}

func TestAHeldPollGetsNewAndExpiredMessages(t *testing.T) {
	c := startBroker(t).connect()
	c.send("a")
	receipt := c.receives(poll(), "a#1")[0]
	for _, step := range []struct {
		cause func()
		want  string
	}{
		{func() { c.send("b") }, "b#1"},
		{func() {
			do(c, ChangeInvisibility, InvisibilityRequest{Group: billing.Group, Receipt: receipt, InvisibleMillis: 50})
		}, "a#2"},
	} {
		wait := begin(c, Receive, poll(longPoll))
		step.cause()
		reply, err := wait()
		require.NoError(t, err)
		assert.Equal(t, []string{step.want}, delivered(t, reply))
	}
}

func TestAnEmptyPollProposesNothing(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.send("a")
	c.receives(poll(), "a#1")
	before := b.entries()
	c.receives(poll(func(r *ReceiveRequest) { r.HoldMillis, r.AttemptID = 1, "new" }))
	assert.Equal(t, before, b.entries())
}

func TestAFilterPassesOverOtherMessages(t *testing.T) {
	c := startBroker(t).connect()
	for i := range 2 * passOverBatch {
		do(c, Send, message(fmt.Sprint(i), record.PropertyTags, fmt.Sprint("tag", i), "amount", fmt.Sprint(i)))
	}
	for group, s := range map[string]Subscription{
		"tags": {FilterKind: transport.FilterTag, Filter: "tag3 || tag100"},
		"sql":  {FilterKind: transport.FilterSQL, Filter: "amount = 3 OR amount = 100"},
	} {
		filtered := func(r *ReceiveRequest) { r.Group, r.Subscription = group, s }
		c.receives(poll(filtered, justOne), "3#1")
		c.receives(poll(filtered, justOne), "100#1")
		c.receives(poll(filtered))
		assert.EqualValues(t, 2, do(c, ReportGroup, group).Behind)
	}
}

func TestConcurrentPollsGetEachMessageOnce(t *testing.T) {
	const messages, consumers = 400, 8
	b := startBroker(t)
	c := b.connect()
	send := func(i int) {
		m := message(fmt.Sprint(i))
		m.CreateQueues, m.Queue.ID = 4, int32(i%4)
		do(c, Send, m)
	}
	send(0)
	got := make(chan string, 2*messages)
	var consuming sync.WaitGroup
	for i := range consumers {
		consuming.Go(func() {
			for {
				reply, err := begin(c, Receive, poll(longPoll, func(r *ReceiveRequest) { r.ClientID, r.MaxMessages = fmt.Sprint(i), 5 }))()
				if err != nil || len(reply.Deliveries) == 0 {
					return
				}
				for _, m := range delivered(t, reply) {
					got <- m
				}
			}
		})
	}
	want := []string{"0#1"}
	for i := 1; i < messages; i++ {
		send(i)
		want = append(want, fmt.Sprint(i, "#1"))
	}
	require.Eventually(t, func() bool { return len(got) >= messages }, waitLimit/2, time.Millisecond)
	c.Close()
	consuming.Wait()
	var all []string
	for len(got) > 0 {
		all = append(all, <-got)
	}
	assert.ElementsMatch(t, want, all)
}

func TestRepliesAndOpenMessagesAreBounded(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	large := strings.Repeat("x", maxReceiveBytes*2/3)
	c.send(large, large)
	for range 2 {
		reply := do(c, Receive, poll())
		require.Len(t, reply.Deliveries, 1)
		c.ack(reply.Deliveries[0].Receipt)
	}

	_, err := b.term.Apply(&command.Send{Queue: command.QueueID(orders), Messages: make([]command.Message, command.MaxOpenLeases+1)})
	require.NoError(t, err)
	var open []Delivery
	for more := true; more; {
		reply := do(c, Receive, poll(func(r *ReceiveRequest) { r.MaxMessages = 1 << 20 }))
		assert.LessOrEqual(t, len(reply.Deliveries), MaxReceipts)
		open, more = append(open, reply.Deliveries...), len(reply.Deliveries) > 0
	}
	assert.Len(t, open, command.MaxOpenLeases)
	c.ack(open[5].Receipt)
	c.receives(poll(), "#1")
}

func TestAFIFOQueueWaitsForItsAcknowledgement(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	assert.Equal(t, GroupPolicy{MaxRetries: 16}, b.node.KnownPolicy(billing.Group))
	policy := GroupPolicy{FIFO: true, MaxRetries: 3}
	do(c, PutGroup, GroupConfig{Name: billing.Group, Enabled: true, Policy: &policy})
	assert.Equal(t, policy, b.node.KnownPolicy(billing.Group))
	assert.Equal(t, policy, *do(c, GetGroup, billing.Group).Policy)

	c.send("a", "b")
	c.receives(poll(justOne), "a#1")
	c.receives(poll())
	b.pass(time.Hour)
	receipts := c.receives(poll(), "a#2")
	wait := begin(c, Receive, poll(longPoll))
	c.ack(receipts...)
	reply, err := wait()
	require.NoError(t, err)
	assert.Equal(t, []string{"b#1"}, delivered(t, reply))
}

func TestALostReplyIsRecoveredUnderItsAttemptID(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.send("a")
	c.ack(c.receives(poll(), "a#1")...)
	c.send("b", "c")
	request := poll(justOne, func(r *ReceiveRequest) { r.AttemptID = "attempt" })
	b.term.loseOutcomes.Store(true)
	refused(c, Receive, request, transport.ReplyOutcomeUnknown, "lost")

	b.elect()
	c = b.connect()
	c.ack(c.receives(request, "b#1")...)
	c.receives(request, "c#1")
}

func TestADeadLetterThatIsSentAgainComesUnderItsOwnTopic(t *testing.T) {
	b := startBroker(t)
	c, invoices := b.connect(), func(r *ReceiveRequest) { r.Topic = "invoices" }
	other := message("other")
	other.Queue.Topic = "invoices"
	do(c, Send, other)
	c.ack(c.receives(poll(invoices), "other#1")...)
	id := do(c, Send, message("a")).UniqueKey
	c.receives(poll(func(r *ReceiveRequest) { r.MaxAttempts = 1 }), "a#1")

	b.pass(time.Hour) // and nobody polls
	letters := func() []transport.DeadLetter {
		return do(c, ListDeadLetters, DeadLettersRequest{Group: billing.Group}).Letters
	}
	require.Eventually(t, func() bool { return len(letters()) == 1 }, waitLimit, 10*time.Millisecond)
	assert.Equal(t, []any{id, orders.Topic, 1}, []any{letters()[0].ID, letters()[0].Topic, letters()[0].Failures})

	assert.True(t, do(c, Resend, DeadLetterRequest{billing.Group, id}))
	c.receives(poll(invoices))
	receipt := c.receives(poll(), "a#1")[0]
	assert.Equal(t, transport.RetryPrefix+billing.Group, receipt.Queue.Topic)

	b.full.Store(new(errors.New("the disk is full")))
	refused(c, GiveUp, GiveUpRequest{billing.Group, receipt}, transport.ReplyUnavailable, "full")
	b.full.Store(new(error))
	for range 2 {
		do(c, GiveUp, GiveUpRequest{billing.Group, receipt})
	}
	assert.Len(t, letters(), 2)
	assert.Equal(t, orders.Topic, letters()[0].Topic)
	assert.Zero(t, do(c, ReportGroup, billing.Group).Behind)
}

func TestRenewalEndsWhenItsHolderLeaves(t *testing.T) {
	for name, leave := range map[string]func(*testClient){
		"goodbye": func(c *testClient) { do(c, Goodbye, None{}) },
		"unregister": func(c *testClient) {
			do(c, Unregister, UnregisterRequest{Membership: Membership{billing.Group, "leaving"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := startBroker(t)
			leaving, staying := b.connect(), b.connect()
			staying.send("a", "b")
			leaving.receives(poll(justOne, renewedBy("leaving")), "a#1")
			staying.receives(poll(renewedBy("staying")), "b#1")
			b.pass(2 * time.Hour)
			wait := begin(leaving, Receive, poll(longPoll, renewedBy("leaving")))

			leave(leaving)
			reply, err := wait()
			require.NoError(t, err)
			assert.Empty(t, reply.Deliveries)
			b.pass(visibleAfterLeaving)
			staying.receives(poll(), "a#2")
		})
	}
}

func TestRenewalOutlastsALeaderButNotALostHolder(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.send("a", "b", "c")
	c.receives(poll(justOne, renewedBy("lost with the leader")), "a#1")
	c.receives(poll(justOne, renewedBy("back")), "b#1")
	claims := b.node.ClaimsAfter(Claims{}, Receive.New(Envelope{}, poll(renewedBy("back"))))
	assert.True(t, claims.Consumes())

	b.elect()
	c, lost := b.connectWith(claims), b.connect()
	lost.receives(poll(renewedBy("lost later")), "c#1")
	lost.Close()
	b.node.serving().holders.expire(time.Now().Add(graceAfterLoss + time.Second))
	do(c, Ack, AckRequest{Group: billing.Group}) // it follows that into the log
	c.receives(poll())
	b.pass(visibleAfterLoss - graceAfterLoss)
	assert.ElementsMatch(t, []string{"a#2", "c#2"}, delivered(t, do(c, Receive, poll())))
}

func TestAGroupChangesBetweenPullingAndReceiving(t *testing.T) {
	b := startBroker(t)
	c, puller := b.connect(), b.connect()
	c.send("a", "b", "c", "d")
	join(puller, "puller", "*")
	do(puller, CommitOffset, CommitRequest{billing.Group, orders, 1})
	refused(c, Receive, poll(), transport.ReplyNoPermission, `"puller"`)

	do(puller, Goodbye, None{})
	receipts := c.receives(poll(func(r *ReceiveRequest) { r.MaxMessages = 2 }), "b#1", "c#1")
	c.ack(receipts[0])
	refused(puller, Pull, pullFrom(orders, 3), transport.ReplyNoPermission, "gRPC or POP")
	refused(puller, CommitOffset, CommitRequest{billing.Group, orders, 4}, transport.ReplyNoPermission, "leases")

	b.pass(receiverGrace)
	assert.Equal(t, PullReply{Outcome: PullOffsetMoved, Next: 2, Max: 4}, do(puller, Pull, pullFrom(orders, 3)))
	assert.Equal(t, []string{"c", "d"}, bodiesOf(t, do(puller, Pull, pullFrom(orders, 2))))
	do(puller, CommitOffset, CommitRequest{billing.Group, orders, 3})

	join(puller, "puller", "*")
	do(c, SetConsumeMode, ConsumeModeRequest{billing, true})
	assert.Equal(t, AssignmentReply{true, []string{"puller"}}, do(c, Assignment, AssignmentRequest{billing, "puller"}))
	puller.receives(poll(), "d#1")
}

func TestAReceiveIsRefused(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.send("a")
	for cause, change := range map[string]func(*ReceiveRequest){
		"invisible time": func(r *ReceiveRequest) { r.InvisibleMillis = 1 << 62 },
		"group name":     func(r *ReceiveRequest) { r.Group = "no good" },
		"have none":      func(r *ReceiveRequest) { r.Group = transport.WatchGroup },
		"no queue 1":     func(r *ReceiveRequest) { r.QueueID = 1 },
		"attempt id":     func(r *ReceiveRequest) { r.AttemptID = strings.Repeat("x", 256) },
	} {
		refused(c, Receive, poll(change), transport.ReplyInvalidParameter, cause)
	}
	refused(c, Receive, poll(func(r *ReceiveRequest) { r.Topic = "no.such" }), transport.ReplyNoTopic, "no.such")
	refused(c, Receive, poll(func(r *ReceiveRequest) { r.Subscription = Subscription{FilterKind: transport.FilterSQL, Filter: "("} }), transport.ReplyBadFilter, "SQL92")
	refused(c, Ack, AckRequest{billing.Group, make([]Receipt, MaxReceipts+1)}, transport.ReplyInvalidParameter, "limit")

	do(c, PutGroup, GroupConfig{Name: billing.Group, Reason: "an audit"})
	refused(c, Receive, poll(), transport.ReplyNoPermission, "an audit")
	_, err := b.term.Apply(&command.PutTopic{Topic: command.Topic{Name: orders.Topic, ReadQueues: 1, WriteQueues: 1, Perm: transport.PermWrite}})
	require.NoError(t, err)
	refused(c, Receive, poll(func(r *ReceiveRequest) { r.Group = "audit" }), transport.ReplyNoPermission, "does not allow reading")
}

func TestALeaseNeedsTheRightsToItsGroupAndItsTopic(t *testing.T) {
	b := startBroker(t)
	admin := b.lock()
	admin.send("private")
	receipt := admin.receives(poll(), "private#1")[0]
	grant(admin, "topic", transport.Rights{Consume: []string{orders.Topic}})
	grant(admin, "group", transport.Rights{Groups: []string{billing.Group}})
	for _, user := range []string{"topic", "group"} {
		c := b.connectAs(user)
		refused(c, Receive, poll(), transport.ReplyNoPermission, "may not")
		refused(c, Ack, AckRequest{billing.Group, []Receipt{receipt}}, transport.ReplyNoPermission, "may not")
		refused(c, ChangeInvisibility, InvisibilityRequest{Group: billing.Group, Receipt: receipt, InvisibleMillis: 0}, transport.ReplyNoPermission, "may not")
		refused(c, GiveUp, GiveUpRequest{billing.Group, receipt}, transport.ReplyNoPermission, "may not")
		refused(c, PutGroup, GroupConfig{Name: billing.Group, Policy: new(GroupPolicy)}, transport.ReplyNoPermission, "may not")
		refused(c, SetConsumeMode, ConsumeModeRequest{billing, true}, transport.ReplyNoPermission, "may not")
		refused(c, RetryLater, RetryRequest{Group: billing.Group, Receipt: receipt}, transport.ReplyNoPermission, "may not")
		refused(c, ChangePolicy, PolicyRequest{Group: billing.Group}, transport.ReplyNoPermission, "may not")
	}
}
