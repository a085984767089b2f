package usertest

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func TestAMessageArrivesAsItWasSent(t *testing.T) {
	t.Parallel()
	c, topic := connect(t, shared.Nodes[2].Addr()), newName()
	receipt := send(t, c, topic, "héllo\x00", client.Tag("paid"), client.Keys("k1", "k2"), client.Property("région", "eu"))

	m := receive(t, c, topic, newName(), 1).all()[0]
	assert.Equal(t, &client.Message{
		ID: receipt.ID, OffsetID: receipt.OffsetID, Topic: topic, Broker: receipt.Broker, Queue: receipt.Queue, Offset: receipt.Offset,
		Body: []byte("héllo\x00"), Tag: "paid", Keys: []string{"k1", "k2"}, Properties: map[string]string{"région": "eu"},
		Born: m.Born, Stored: m.Stored,
	}, m)
	assert.Zero(t, receipt.Due)
}

func TestABodyOverTheBrokersLimitIsRefusedByItsName(t *testing.T) {
	t.Parallel()
	const defaultLimit = 4 << 20
	c, topic := withTopic(t, 1)
	body := bytes.Repeat([]byte("x"), defaultLimit+1)
	send(t, c, topic, string(body[:defaultLimit]))
	_, err := c.Send(t.Context(), topic, body)
	require.ErrorIs(t, err, client.ErrInvalid)
	assert.ErrorContains(t, err, "maxMessageSize")
}

func TestDelayedMessagesArriveWhenDue(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	start := time.Now().Truncate(time.Millisecond)
	at := start.Add(3 * time.Second)
	due := map[string]time.Time{}
	for _, option := range []client.SendOption{client.Level(1), client.After(time.Second), client.At(at)} {
		receipt := send(t, c, topic, "x", option)
		due[receipt.ID] = receipt.Due
	}
	late := send(t, c, topic, "next year", client.After(365*24*time.Hour))
	assert.WithinDuration(t, start.Add(365*24*time.Hour), late.Due, time.Minute)
	assert.EqualValues(t, -1, late.Offset)

	for _, m := range receive(t, c, topic, newName(), 3).all() {
		require.Contains(t, due, m.ID)
		assert.False(t, m.Stored.Before(due[m.ID]), "it came at %s, before %s", m.Stored, due[m.ID])
		assert.Greater(t, m.Stored.Sub(start), 900*time.Millisecond)
		assert.Empty(t, m.Properties)
	}
}

func TestABatchKeepsItsOrderAndItsDelays(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 4)
	var prompt, mixed client.Batch
	for _, body := range numbers(0, 3) {
		prompt.Add([]byte(body), client.OrderKey("k"))
	}
	mixed.Add([]byte("in an hour"), client.OrderKey("k"), client.Level(6))
	mixed.Add([]byte("3"), client.OrderKey("k"))
	receipts, err := c.SendBatch(t.Context(), topic, &prompt)
	require.NoError(t, err)
	_, err = c.SendBatch(t.Context(), topic, &mixed)
	require.NoError(t, err)

	assert.Equal(t, numbers(0, 4), stored(t, shared, topic))
	for i, m := range receive(t, c, topic, newName(), 4, client.Orderly()).all()[:3] {
		assert.Equal(t, client.Receipt{ID: m.ID, OffsetID: m.OffsetID, Broker: m.Broker, Queue: m.Queue, Offset: m.Offset}, receipts[i])
	}
}

func TestAnIdempotencyKeyHoldsAcrossClients(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 4)
	first := send(t, c, topic, "once", client.IdempotencyKey("order-17"))
	again := send(t, connect(t, shared.Addrs()...), topic, "once", client.IdempotencyKey("order-17"))
	assert.Equal(t, first, again)
	assert.Equal(t, []string{"once"}, stored(t, shared, topic))
}

func TestCloseWaitsForAsynchronousSends(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 4)
	var buffer []byte
	for _, body := range numbers(0, 200) {
		buffer = append(buffer[:0], body...)
		c.SendAsync(t.Context(), topic, buffer)
	}
	c.Close()
	assert.ElementsMatch(t, numbers(0, 200), stored(t, shared, topic))
}

func TestASendToAReadOnlyTopicIsNotRetried(t *testing.T) {
	t.Parallel()
	_, err := connect(t, shared.Addrs()...).Send(t.Context(), transport.ScheduleTopic, []byte("x"))
	require.ErrorIs(t, err, client.ErrRefused)
	require.ErrorIs(t, err, client.ErrInvalid)
	assert.ErrorContains(t, err, "read-only")
}

func TestSendsFollowATopicThatLosesQueues(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 4)
	send(t, c, topic, "fetches the route", client.After(time.Hour)) // an unread one would prevent the shrink
	require.NoError(t, connect(t, shared.Addrs()...).CreateTopic(t.Context(), topic, 1))
	for range 4 {
		assert.Zero(t, send(t, c, topic, "x").Queue)
	}
}

func TestLookup(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	first := send(t, c, topic, "first", client.Keys("order-1", "Aa"))
	send(t, c, topic, "second", client.Keys("order-1", "BB"))
	_, other := withTopic(t, 1)

	for _, id := range []string{first.ID, first.OffsetID} {
		m, err := c.Lookup(t.Context(), topic, id)
		require.NoError(t, err)
		assert.Equal(t, "first", string(m.Body))
		_, err = c.Lookup(t.Context(), other, id)
		require.ErrorIs(t, err, client.ErrNotFound)
	}
	for _, id := range []string{"order-1", first.OffsetID[:16] + "00000000FFFFFFFF"} {
		_, err := c.Lookup(t.Context(), topic, id)
		require.ErrorIs(t, err, client.ErrNotFound)
	}
	for key, want := range map[string][]string{"order-1": {"first", "second"}, "BB": {"second"}, "order-2": nil} {
		found, err := c.LookupKey(t.Context(), topic, key)
		require.NoError(t, err)
		assert.Equal(t, want, (&inbox{messages: found}).bodies(), key)
	}
}
