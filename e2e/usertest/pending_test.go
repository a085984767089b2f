package usertest

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// listPending returns a whole list, and checks that the count agrees with it.
func listPending(t *testing.T, c *client.Client, topic string, query client.PendingQuery) (list []client.Pending) {
	t.Helper()
	for p, err := range c.ListPending(t.Context(), topic, query) {
		require.NoError(t, err)
		list = append(list, p)
	}
	count, err := c.CountPending(t.Context(), topic, query)
	require.NoError(t, err)
	require.EqualValues(t, len(list), count, "the count of %+v", query)
	return list
}

func pendingIDs(t *testing.T, c *client.Client, topic string, query client.PendingQuery) (ids []string) {
	t.Helper()
	for _, p := range listPending(t, c, topic, query) {
		ids = append(ids, p.ID)
	}
	return ids
}

func lookupPending(t *testing.T, c *client.Client, topic, id string) client.Pending {
	t.Helper()
	p, err := c.LookupPending(t.Context(), topic, id)
	require.NoError(t, err)
	return p
}

func awaitDelivery(t *testing.T, c *client.Client, topic, id string) {
	t.Helper()
	eventually(t, id+" is delivered", func() bool {
		p, err := c.LookupPending(t.Context(), topic, id)
		return err == nil && p.State == transport.StateDelivered
	})
}

func TestListsAndCountsAgreeWithWhatWasSent(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 4)
	send(t, c, topic, "not delayed", client.Keys("key-0"))
	send(t, c, topic+"-neighbour", "x", client.After(year), client.Keys("key-0"))

	// Three pages, with few enough due times that equal ones span the page breaks.
	random, first := rand.New(rand.NewPCG(1, 2)), nextYear()
	at := func(millis int) time.Time { return first.Add(time.Duration(millis) * time.Millisecond) }
	sent := make([]client.Pending, 1200)
	var batch client.Batch
	for i := range sent {
		sent[i] = client.Pending{Due: at(random.IntN(40)), Keys: []string{"key-" + strconv.Itoa(random.IntN(3))}}
		batch.Add([]byte("x"), client.At(sent[i].Due), client.Keys(sent[i].Keys...))
	}
	for i, receipt := range sendBatch(t, c, topic, &batch) {
		sent[i].ID = receipt.ID
	}
	level := send(t, c, topic, "x", client.Level(6), client.Keys("key-1"))
	sent = append(sent, client.Pending{ID: level.ID, Due: level.Due, Keys: []string{"key-1"}})
	cancel(t, c, topic, client.ByID(sent[0].ID))
	sent = sent[1:]
	sent[0].Due = move(t, c, topic, client.ByID(sent[0].ID), client.At(at(50))).Due
	slices.SortStableFunc(sent, func(a, b client.Pending) int { return a.Due.Compare(b.Due) })

	for _, q := range []client.PendingQuery{
		{}, {Key: "key-1"}, {Key: "key"}, {From: at(39)}, {Until: at(0)}, {Until: time.Unix(0, 0)}, {From: at(7), Until: at(7)},
		{From: at(7).Add(-1), Until: at(9).Add(1)}, {Key: "key-0", From: at(10), Until: at(30)},
	} {
		var want []string
		for _, p := range sent {
			if (q.Key == "" || q.Key == p.Keys[0]) && !p.Due.Before(q.From) && (q.Until.IsZero() || p.Due.Before(q.Until)) {
				want = append(want, p.ID)
			}
		}
		assert.Equal(t, want, pendingIDs(t, c, topic, q), "%+v", q)
	}
}

func TestAListGoesOnWhileItsMessagesAreCancelled(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	var batch client.Batch
	for i := range 150 {
		batch.Add([]byte("x"), client.After(time.Hour), client.Keys("page-"+strconv.Itoa(i/100)))
	}
	sendBatch(t, c, topic, &batch)
	seen := 0
	for _, err := range c.ListPending(t.Context(), topic, client.PendingQuery{}) {
		require.NoError(t, err)
		seen++
		if seen == 1 {
			require.Equal(t, 100, cancel(t, c, topic, client.ByKey("page-0")))
		}
	}
	assert.Equal(t, 150, seen)
}

func TestAPendingMessageCanBeReadWhole(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 4)
	for level, delay := range map[int]client.SendOption{0: client.After(time.Hour), 6: client.Level(6)} {
		sent := send(t, c, topic, "hello", delay, client.Tag("a"), client.Keys("k"), client.Property("region", "eu"), client.OrderKey("a"))
		assert.Equal(t, client.Pending{
			Topic: topic, ID: sent.ID, OffsetID: sent.OffsetID, State: transport.StatePending, Due: sent.Due,
			Level: level, Queue: 1, Tag: "a", Keys: []string{"k"}, BodyBytes: 5,
		}, lookupPending(t, c, topic, sent.ID))

		m, err := c.Lookup(t.Context(), topic, sent.OffsetID)
		require.NoError(t, err)
		assert.Equal(t, &client.Message{
			ID: sent.ID, OffsetID: sent.OffsetID, Topic: topic, Broker: sent.Broker, Queue: 1, Offset: -1, Born: m.Born, Stored: m.Stored,
			Body: []byte("hello"), Tag: "a", Keys: []string{"k"}, Properties: map[string]string{"region": "eu"},
		}, m)
	}
}

func TestDeletingATopicCancelsWhatIsPendingForIt(t *testing.T) {
	t.Parallel()
	// A cluster of its own, so that the status counts only these messages.
	c, topic, other := startStore(t, 1).c, "orders", "other"
	send(t, c, topic, "old")
	var batch client.Batch
	for range 600 {
		batch.Add([]byte("timer"), client.After(time.Hour), client.Keys("k"))
		batch.Add([]byte("level"), client.Level(6))
	}
	sent := sendBatch(t, c, topic, &batch)
	kept := send(t, c, other, "x", client.Level(6), client.Keys("k"))

	for range 2 {
		require.NoError(t, c.DeleteTopic(t.Context(), topic))
	}
	_, err := c.CountPending(t.Context(), topic, client.PendingQuery{})
	require.ErrorIs(t, err, client.ErrNotFound)

	status, err := c.Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, transport.Backlog{Cancelled: 600}, status.Timers)
	level := status.Levels[5]
	assert.Equal(t, []int64{1, 0, 600}, []int64{level.Pending, level.Delivered, level.Cancelled})

	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	send(t, c, topic, "new")
	for _, receipt := range []client.Receipt{sent[0], sent[len(sent)-1]} {
		requireUnamendable(t, c, topic, client.ByID(receipt.OffsetID), client.ErrNotFound)
	}
	assert.Empty(t, pendingIDs(t, c, topic, client.PendingQuery{}))
	assert.Equal(t, []string{"new"}, receive(t, c, topic, newName(), 1, client.Orderly()).bodies())
	assert.Equal(t, []string{kept.ID}, pendingIDs(t, c, other, client.PendingQuery{}))
}

func TestNothingOfADeletedTopicStaysUsable(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	old := []client.Receipt{send(t, c, topic, "secret", client.IdempotencyKey("once")), send(t, c, topic, "secret", client.After(year))}
	require.NoError(t, c.DeleteTopic(t.Context(), topic))
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))

	send(t, c, topic, "new", client.IdempotencyKey("once"))
	assert.Equal(t, []string{"new"}, stored(t, shared, topic))
	for _, receipt := range old {
		_, position, err := record.ParseMessageID(receipt.OffsetID)
		require.NoError(t, err)
		for code, header := range map[transport.Code]remoting.Header{
			remoting.RequestViewMessage: &remoting.ViewMessageHeader{Position: position},
			remoting.RequestSendBack:    &remoting.SendBackHeader{Position: position, Group: "thief"},
		} {
			_, err := shared.Call(t.Context(), remoting.NewRequest(code, header, nil))
			assert.ErrorContains(t, err, "no message starts at position")
		}
	}
}
