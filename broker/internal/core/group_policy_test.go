package core

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

var hours = transport.Backoff{time.Hour, 3 * time.Hour}

func (c *testClient) changePolicy(change transport.PolicyChange) {
	c.t.Helper()
	do(c, ChangePolicy, PolicyRequest{billing.Group, change})
}

// updateSubGroup is mqadmin's request, which has every field.
func (c *testClient) updateSubGroup(policy GroupPolicy) {
	c.t.Helper()
	do(c, PutGroup, GroupConfig{Name: billing.Group, Enabled: true, Policy: &policy})
}

// sendBack fails a message that has had so many retries, and reports whether that made a dead letter of it.
func (c *testClient) sendBack(retries, ownLimit int32) (dead bool) {
	c.t.Helper()
	before := do(c, ReportGroup, billing.Group).DeadLetters
	failed := message("failed")
	failed.ReconsumeTimes = retries
	offset := do(c, Send, failed).QueueOffset
	position := recordsOf(c.t, do(c, Pull, pullFrom(orders, offset)))[0].Position
	do(c, SendBack, SendBackRequest{Group: billing.Group, Position: position, MaxReconsumeTimes: &ownLimit})
	return do(c, ReportGroup, billing.Group).DeadLetters > before
}

func TestMqadminsDefaultsOverrideOnlyWhatItSetItself(t *testing.T) {
	b := startBroker(t)
	c, defaults := b.connect(), GroupPolicy{MaxRetries: 16}
	c.updateSubGroup(defaults)
	assert.True(t, c.sendBack(2, 2), "a consumer's lower limit stands")
	assert.False(t, c.sendBack(20, 30), "and so does its higher one")

	c.updateSubGroup(GroupPolicy{FIFO: true, MaxRetries: 3, Delays: hours})
	assert.True(t, c.sendBack(3, 30))
	c.updateSubGroup(defaults)
	assert.Equal(t, defaults, b.node.KnownPolicy(billing.Group))

	c.changePolicy(transport.PolicyChange{Attempts: new(5), FIFO: new(true)})
	c.changePolicy(transport.PolicyChange{Delays: hours})
	c.updateSubGroup(defaults)
	assert.Equal(t, GroupPolicy{true, 4, hours}, b.node.KnownPolicy(billing.Group))
	c.updateSubGroup(GroupPolicy{MaxRetries: 7})
	assert.Equal(t, GroupPolicy{true, 7, hours}, b.node.KnownPolicy(billing.Group))

	c.changePolicy(transport.PolicyChange{Reset: true})
	assert.Equal(t, defaults, b.node.KnownPolicy(billing.Group))
	refused(c, ChangePolicy, PolicyRequest{Group: billing.Group}, transport.ReplyInvalidParameter, "nothing to change")
	refused(c, ChangePolicy, PolicyRequest{billing.Group, transport.PolicyChange{Attempts: new(0)}}, transport.ReplyInvalidParameter, "give 1 to")
}

func TestASendBackFollowsTheGroupsPolicy(t *testing.T) {
	b := startBroker(t)
	c, retries := b.connect(), transport.RetryPrefix+billing.Group
	c.changePolicy(transport.PolicyChange{Attempts: new(3), Delays: hours})
	start := b.Now()
	assert.False(t, c.sendBack(0, 0))
	assert.False(t, c.sendBack(1, 0))
	assert.True(t, c.sendBack(2, 16))
	fallback := message("plain send")
	fallback.Queue.Topic, fallback.ReconsumeTimes, fallback.MaxReconsumeTimes = retries, 2, new(int32(0))
	do(c, Send, fallback)

	var delays transport.Backoff
	for _, m := range do(c, ListPending, PendingRequest{Selector: Selector{Topic: retries}}).Messages {
		delays = append(delays, m.Due.Sub(start).Round(time.Hour))
	}
	assert.Equal(t, transport.Backoff{time.Hour, 3 * time.Hour, 3 * time.Hour}, delays)
}

func TestALeaseIsRetriedByTheGroupsPolicy(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	c.changePolicy(transport.PolicyChange{Attempts: new(3), Delays: hours})
	c.send("a")
	first := c.receives(poll(), "a#1")[0]
	assert.Equal(t, RetryReply{Delay: time.Hour}, do(c, RetryLater, RetryRequest{Group: billing.Group, Receipt: first}))
	b.pass(time.Hour)

	// A POP consumer asks for a delay from a table of its own.
	second := c.receives(poll(), "a#2")[0]
	do(c, ChangeInvisibility, InvisibilityRequest{Group: billing.Group, Receipt: second, InvisibleMillis: 10_000, Failed: true})
	b.pass(2 * time.Hour)
	c.receives(poll())
	b.pass(time.Hour)

	last := c.receives(poll(), "a#3")[0]
	refused(c, RetryLater, RetryRequest{Group: billing.Group, Receipt: first}, transport.ReplyStaleReceipt, "handed out again")
	require.True(t, do(c, RetryLater, RetryRequest{Group: billing.Group, Receipt: last}).DeadLetter)
	assert.EqualValues(t, 1, do(c, ReportGroup, billing.Group).DeadLetters)
}
