package usertest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// eachWayToName runs test on a message that waits for an hour, for each kind of
// delay and each way to select it. A bystander waits in the same topic.
func eachWayToName(t *testing.T, test func(t *testing.T, c *client.Client, topic string, sent client.Receipt, which client.Selector)) {
	for kind, delay := range map[string]client.SendOption{"timer": client.After(time.Hour), "level": client.Level(6)} {
		for _, way := range []string{"id", "offset id", "key"} {
			t.Run(kind+" by "+way, func(t *testing.T) {
				t.Parallel()
				c, topic := withTopic(t, 1)
				bystander := send(t, c, topic, "bystander", delay, client.Keys("order-10"))
				sent := send(t, c, topic, "x", delay, client.Keys("customer-7", "order-1"))
				test(t, c, topic, sent, map[string]client.Selector{
					"id": client.ByID(sent.ID), "offset id": client.ByID(sent.OffsetID), "key": client.ByKey("order-1"),
				}[way])
				assert.Equal(t, []string{bystander.ID}, pendingIDs(t, c, topic, client.PendingQuery{}))
			})
		}
	}
}

func cancel(t *testing.T, c *client.Client, topic string, which client.Selector) int {
	t.Helper()
	count, err := c.Cancel(t.Context(), topic, which)
	require.NoError(t, err)
	return count
}

func move(t *testing.T, c *client.Client, topic string, which client.Selector, to client.When) client.Moved {
	t.Helper()
	moved, err := c.Move(t.Context(), topic, which, to)
	require.NoError(t, err)
	return moved
}

// requireUnamendable checks that both a cancel and a move are refused for cause.
func requireUnamendable(t *testing.T, c *client.Client, topic string, which client.Selector, cause error) {
	t.Helper()
	_, cancelErr := c.Cancel(t.Context(), topic, which)
	_, moveErr := c.Move(t.Context(), topic, which, client.After(time.Hour))
	for _, err := range []error{cancelErr, moveErr} {
		require.ErrorIs(t, err, cause)
		require.ErrorIs(t, err, client.ErrRefused)
	}
}

func TestACancelIsFinalAndSafeToRepeat(t *testing.T) {
	t.Parallel()
	eachWayToName(t, func(t *testing.T, c *client.Client, topic string, sent client.Receipt, which client.Selector) {
		assert.Equal(t, 1, cancel(t, c, topic, which))
		assert.Zero(t, cancel(t, c, topic, which))
		_, err := c.Move(t.Context(), topic, which, client.After(0))
		require.ErrorIs(t, err, client.ErrCancelled)
		assert.Equal(t, transport.StateCancelled, lookupPending(t, c, topic, sent.ID).State)
		assert.Empty(t, stored(t, shared, topic))
	})
}

func TestAMovedMessageKeepsItsIDAndComesOnce(t *testing.T) {
	t.Parallel()
	eachWayToName(t, func(t *testing.T, c *client.Client, topic string, sent client.Receipt, which client.Selector) {
		later := nextYear()
		assert.Equal(t, client.Moved{Count: 1, Due: later}, move(t, c, topic, which, client.At(later)))
		assert.Equal(t, client.Pending{
			Topic: topic, ID: sent.ID, OffsetID: sent.OffsetID, State: transport.StatePending, Due: later, Keys: []string{"customer-7", "order-1"}, BodyBytes: 1,
		}, lookupPending(t, c, topic, sent.OffsetID))

		soon := move(t, c, topic, which, client.After(100*time.Millisecond))
		m := receive(t, c, topic, newName(), 1).all()[0]
		assert.Equal(t, sent.ID, m.ID)
		assert.False(t, m.Stored.Before(soon.Due), "it came at %s, before %s", m.Stored, soon.Due)

		requireUnamendable(t, c, topic, which, client.ErrTooLate)
		assert.Equal(t, transport.StateDelivered, lookupPending(t, c, topic, sent.ID).State)
		assert.Equal(t, []string{"x"}, stored(t, shared, topic))
	})
}

// A cancel or a move may lose its race with the deadline, and must then say so.
func TestWhatFiresAtTheOldTimeIsWhatWasTooLate(t *testing.T) {
	t.Parallel()
	for kind, delay := range map[string]client.SendOption{"timer": client.After(time.Second), "level": client.Level(1)} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c, topic := withTopic(t, 1)
			var batch client.Batch
			for _, body := range []string{"before", "to cancel", "to move", "after"} {
				batch.Add([]byte(body), delay)
			}
			sent := sendBatch(t, c, topic, &batch)
			_, cancelErr := c.Cancel(t.Context(), topic, client.ByID(sent[1].ID))
			_, moveErr := c.Move(t.Context(), topic, client.ByID(sent[2].ID), client.After(time.Hour))

			want := []string{"before"}
			for i, err := range []error{cancelErr, moveErr} {
				if err != nil {
					require.ErrorIs(t, err, client.ErrTooLate)
					want = append(want, []string{"to cancel", "to move"}[i])
				}
			}
			awaitDelivery(t, c, topic, sent[3].ID)
			assert.Equal(t, append(want, "after"), stored(t, shared, topic))
		})
	}
}

func TestOnlyDelayedMessagesOfTheNamedTopicAreFound(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	_, other := withTopic(t, 1)
	sent := send(t, c, other, "x", client.After(time.Hour), client.Keys("k"))
	for _, id := range []string{sent.ID, sent.OffsetID, "nonsense"} {
		requireUnamendable(t, c, topic, client.ByID(id), client.ErrNotFound)
		_, err := c.LookupPending(t.Context(), topic, id)
		require.ErrorIs(t, err, client.ErrNotFound)
	}
	requireUnamendable(t, c, topic, client.ByKey("k"), client.ErrNotFound)
	requireUnamendable(t, c, newName(), client.ByKey("k"), client.ErrNotFound)
	assert.Equal(t, []string{sent.ID}, pendingIDs(t, c, other, client.PendingQuery{}))
}

func TestAKeyAmendsAnyNumberOfMessages(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	var batch client.Batch
	for range 1002 {
		batch.Add([]byte("x"), client.After(time.Hour), client.Keys("k"))
	}
	sent := sendBatch(t, c, topic, &batch)
	_, err := c.Send(t.Context(), topic, []byte("x"), client.After(time.Hour), client.Replace("k"))
	require.ErrorIs(t, err, client.ErrInvalid)

	cancel(t, c, topic, client.ByID(sent[0].ID))
	assert.Equal(t, 1001, move(t, c, topic, client.ByKey("k"), client.After(year)).Count)
	assert.Equal(t, 1001, cancel(t, c, topic, client.ByKey("k")))
	assert.Empty(t, pendingIDs(t, c, topic, client.PendingQuery{}))
}

func TestRacingReplacementsLeaveExactlyOnePending(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 4)
	other := send(t, c, topic, "other lot", client.After(time.Hour), client.Replace("lot-2"))
	assert.Zero(t, other.Replaced)
	send(t, c, topic, "opening", client.Level(6), client.Keys("lot-1"))

	var bids []*client.Future
	for _, bid := range numbers(0, 50) {
		bids = append(bids, c.SendAsync(t.Context(), topic, []byte(bid), client.After(time.Hour), client.Replace("lot-1")))
	}
	for _, bid := range bids {
		receipt, err := bid.Wait()
		require.NoError(t, err)
		assert.Equal(t, 1, receipt.Replaced)
	}
	assert.Len(t, pendingIDs(t, c, topic, client.PendingQuery{Key: "lot-1"}), 1)

	var batch client.Batch
	batch.Add([]byte("first in a batch"), client.After(time.Hour), client.Replace("lot-1"))
	batch.Add([]byte("second in a batch"), client.After(time.Hour), client.Replace("lot-1"))
	receipts := sendBatch(t, c, topic, &batch)
	assert.Equal(t, 2, receipts[0].Replaced)
	assert.Equal(t, []string{receipts[1].ID}, pendingIDs(t, c, topic, client.PendingQuery{Key: "lot-1"}))

	assert.Equal(t, 1, send(t, c, topic, "buy it now", client.Replace("lot-1")).Replaced)
	assert.Equal(t, []string{other.ID}, pendingIDs(t, c, topic, client.PendingQuery{}))
	assert.Equal(t, []string{"buy it now"}, stored(t, shared, topic))
}

func TestARetryAfterALostReplyGetsTheFirstAnswer(t *testing.T) {
	c, topic := throughProxy(t)
	for _, key := range []string{"cancelled", "moved", "replaced"} {
		send(t, c, topic, key, client.After(time.Hour), client.Keys(key))
	}
	var replies atomic.Int32
	wire.apply(t, rules{cut: func(request, _ *remoting.Frame) bool {
		changes := isSend(request) || request.Code == remoting.RequestCancel || request.Code == remoting.RequestMove
		return changes && replies.Add(1)%2 == 1
	}})
	assert.Equal(t, 1, cancel(t, c, topic, client.ByKey("cancelled")))
	assert.Equal(t, 1, move(t, c, topic, client.ByKey("moved"), client.After(0)).Count)
	replacement := send(t, c, topic, "x", client.After(time.Hour), client.Replace("replaced"))
	assert.Equal(t, 1, replacement.Replaced)

	assert.GreaterOrEqual(t, replies.Load(), int32(6), "the node must have seen repeats")
	assert.Equal(t, []string{"moved"}, receive(t, c, topic, newName(), 1).bodies())
	assert.Equal(t, []string{replacement.ID}, pendingIDs(t, c, topic, client.PendingQuery{}))
}

func TestWhatRocketMQCannotDoToPendingMessagesIsRefused(t *testing.T) {
	wire.apply(t, rules{answer: func(request *remoting.Frame) *remoting.Frame {
		if request.Code == remoting.RequestStatus { // by which a client knows RocketMQ
			return refusal(request, transport.ReplyNotSupported)
		}
		return nil
	}})
	c, topic := throughProxy(t)
	requireUnamendable(t, c, topic, client.ByKey("k"), client.ErrUnsupported)
	_, countErr := c.CountPending(t.Context(), topic, client.PendingQuery{})
	_, sendErr := c.Send(t.Context(), topic, []byte("x"), client.Replace("k"))
	for _, err := range []error{countErr, sendErr, c.DeleteTopic(t.Context(), topic)} {
		require.ErrorIs(t, err, client.ErrUnsupported)
	}
	assert.Empty(t, storedBehindProxy(t, topic))
}
