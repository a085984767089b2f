package scale

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/stock"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// pair is a cluster of two groups, and a client that was told only of the first.
type pair struct {
	a, b *rig.Cluster
	*client.Client
}

func TestTopicsSpanGroups(t *testing.T) {
	t.Parallel()
	const conf = "messageDelayLevel=100ms 100ms 100ms 1h"
	a := rig.Start(t, rig.Options{Nodes: 1, Conf: conf})
	p := pair{a, addGroup(t, a, rig.Options{Conf: conf}), connect(t, a)}
	t.Run("a topic made on one group", p.testAdoption)
	t.Run("stock clients", p.testStockClients)
	t.Run("retries and dead letters", p.testRetries)
	t.Run("pending messages", p.testPending)
	t.Run("replace", p.testReplace)
	t.Run("a cancel stays in time", p.testRepeatedCancel)
	t.Run("a deleted topic", p.testDeletion)
	t.Run("a new leader", p.testNewLeader)
}

func (p pair) testAdoption(t *testing.T) {
	require.NoError(t, p.b.CreateTopic(t.Context(), "adopted", 3))
	eventually(t, func(c *assert.CollectT) {
		topic, err := p.Topic(t.Context(), "adopted")
		require.NoError(c, err)
		assert.Equal(c, 6, topic.QueueCount)
	})
	awaitRoutes(t, "adopted", both, p.a, p.b)
	assert.Regexp(t, `(?s)broker-a/2 .*broker-b/2 `, tminus(t, p.b, 0, "topic", "show", "adopted"))
}

func (p pair) testStockClients(t *testing.T) {
	const topic = "made-by-a-send"
	producer := stock.Producer(t, p.a.Addrs())
	var bodies, brokers []string
	for i := range 16 {
		bodies = append(bodies, fmt.Sprint(i))
		result, err := producer.SendSync(t.Context(), primitive.NewMessage(topic, []byte(bodies[i])).WithDelayTimeLevel(i%2))
		require.NoError(t, err)
		brokers = append(brokers, result.MessageQueue.BrokerName)
	}
	assert.Subset(t, brokers, both)
	awaitRoutes(t, topic, both, p.a, p.b)
	var got inbox
	stock.Consume(t, p.b.Addrs(), topic, "stock", func(m *primitive.MessageExt) { got.add(m.Body) })
	got.await(t, bodies)
}

func (p pair) testRetries(t *testing.T) {
	const topic, group = "failing", "fussy"
	require.NoError(t, p.CreateTopic(t.Context(), topic, 1))
	var bodies []string
	for i := range 7 {
		bodies = append(bodies, fmt.Sprint(i))
		send(t, p.Client, topic, bodies[i])
	}
	stop := consume(t, p.Client, topic, group, func(context.Context, *client.Message) error { return assert.AnError }, client.MaxRetries(1))
	eventually(t, func(c *assert.CollectT) {
		report, err := p.Group(t.Context(), group)
		require.NoError(c, err)
		assert.EqualValues(c, len(bodies), report.DeadLetters)
		assert.Len(c, report.Members, 1)
	})
	stop()

	var letters []transport.DeadLetter
	for cursor := ""; len(letters) == 0 || cursor != ""; {
		page, err := p.DeadLetters(t.Context(), group, cursor, 2)
		require.NoError(t, err)
		require.Len(t, page.Letters, min(2, len(bodies)-len(letters)))
		letters, cursor = append(letters, page.Letters...), page.Next
	}
	assert.True(t, slices.IsSortedFunc(letters, func(a, b transport.DeadLetter) int { return b.Died.Compare(a.Died) }))
	tminus(t, p.a, 0, "deadletter", "resend", "--all", group)
	var got inbox
	consume(t, p.Client, topic, group, got.handle)
	got.await(t, bodies)
}

func (p pair) testPending(t *testing.T) {
	const topic, count = "reminders", 260 // more than a first page from each
	require.NoError(t, p.CreateTopic(t.Context(), topic, 2))
	var ids []string
	var sends []*client.Future
	for i, from := 0, time.Now().Add(time.Hour); i < count; i++ {
		sends = append(sends, p.SendAsync(t.Context(), topic, []byte("x"), client.At(from.Add(time.Duration(i)*time.Second)), client.Keys("all")))
	}
	perBroker := map[string]int{}
	for _, future := range sends {
		receipt, err := future.Wait()
		require.NoError(t, err)
		ids = append(ids, receipt.ID)
		perBroker[receipt.Broker]++
	}
	assert.Greater(t, min(perBroker[nameA], perBroker[nameB]), 100)

	var listed []string
	for m, err := range p.ListPending(t.Context(), topic, client.PendingQuery{}) {
		require.NoError(t, err)
		listed = append(listed, m.ID)
	}
	assert.Equal(t, ids, listed, "one list, in order of due time")
	assert.Equal(t, "260\n", tminus(t, p.b, 0, "pending", "count", topic))
	forecast, err := p.Forecast(t.Context(), topic, 24*time.Hour, 1)
	require.NoError(t, err)
	assert.EqualValues(t, count, forecast.Buckets[0].Count)
	status, err := p.Status(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, count, status.Timers.Pending)
	assert.Len(t, status.Nodes, 4)

	moved, err := p.Move(t.Context(), topic, client.ByKey("all"), client.After(2*time.Hour))
	require.NoError(t, err)
	assert.Equal(t, count, moved.Count)
	cancelled, err := p.Cancel(t.Context(), topic, client.ByKey("all"))
	require.NoError(t, err)
	assert.Equal(t, count, cancelled)
	_, err = p.Cancel(t.Context(), topic, client.ByKey("never-sent"))
	assert.ErrorIs(t, err, client.ErrNotFound)
}

func (p pair) testReplace(t *testing.T) {
	const topic = "deadlines"
	require.NoError(t, p.CreateTopic(t.Context(), topic, 2))
	later := client.After(time.Hour)
	for _, broker := range both {
		send(t, p.Client, topic, "old", later, client.Keys("k"), keyOn(t, p.Client, topic, broker))
	}
	assert.Equal(t, 2, send(t, p.Client, topic, "new", later, client.Replace("k")).Replaced)

	var racers sync.WaitGroup
	for _, c := range []*client.Client{p.Client, connect(t, p.b)} {
		for range 4 {
			racers.Go(func() {
				receipt, err := c.Send(t.Context(), topic, []byte("newer"), later, client.Replace("k"))
				assert.NoError(t, err)
				assert.Equal(t, 1, receipt.Replaced)
			})
		}
	}
	racers.Wait()
	left, err := p.CountPending(t.Context(), topic, client.PendingQuery{Key: "k"})
	require.NoError(t, err)
	assert.EqualValues(t, 1, left)
}

// testRepeatedCancel has the groups disagree about the last message with a key.
func (p pair) testRepeatedCancel(t *testing.T) {
	const topic = "reused-keys"
	require.NoError(t, p.CreateTopic(t.Context(), topic, 1))
	onA, onB, key := keyOn(t, p.Client, topic, nameA), keyOn(t, p.Client, topic, nameB), client.ByKey("k")
	deliver := func() {
		id := send(t, p.Client, topic, "x", client.Keys("k"), onA, client.After(20*time.Millisecond)).ID
		eventually(t, func(c *assert.CollectT) {
			m, err := p.LookupPending(t.Context(), topic, id)
			require.NoError(c, err)
			assert.Equal(c, transport.StateDelivered, m.State)
		})
	}
	deliver()
	send(t, p.Client, topic, "x", client.Keys("k"), onB, client.After(time.Hour))
	for _, want := range []int{1, 0} {
		count, err := p.Cancel(t.Context(), topic, key)
		require.NoError(t, err)
		assert.Equal(t, want, count)
	}
	deliver()
	_, err := p.Cancel(t.Context(), topic, key)
	assert.ErrorIs(t, err, client.ErrTooLate)
}

func (p pair) testDeletion(t *testing.T) {
	const topic = "short-lived"
	require.NoError(t, p.CreateTopic(t.Context(), topic, 1))
	_, err := p.a.Call(t.Context(), remoting.NewRequest(remoting.RequestDeleteTopic, &remoting.TopicHeader{Topic: topic}, nil))
	require.NoError(t, err)
	// Once a has adopted a later topic, it has seen a table that offers the deleted one.
	require.NoError(t, p.b.CreateTopic(t.Context(), "witness", 1))
	eventually(t, func(c *assert.CollectT) { assert.True(c, holds(t.Context(), p.a, "witness")) })
	assert.False(t, holds(t.Context(), p.a, topic))
	awaitRoutes(t, topic, []string{nameB}, p.a, p.b)

	tminus(t, p.a, 0, "topic", "delete", topic)
	eventually(t, func(c *assert.CollectT) {
		_, err := routeAt(t.Context(), p.a.Nodes[0], topic)
		assert.ErrorContains(c, err, "reply code 17")
	})
}

func (p pair) testNewLeader(t *testing.T) {
	old, err := p.b.Leader(t.Context())
	require.NoError(t, err)
	was, err := old.Status(t.Context())
	require.NoError(t, err)
	old.Kill()
	eventually(t, func(c *assert.CollectT) {
		successor, err := p.b.Leader(t.Context())
		require.NoError(c, err)
		route, err := routeAt(t.Context(), p.a.Nodes[0], "adopted")
		require.NoError(c, err)
		require.Len(c, route.Brokers, 2)
		assert.Equal(c, successor.Addr(), route.Brokers[1].Addresses[0])
	})
	tminus(t, p.a, 0, "node", "remove", was.NodeID)
	assert.Equal(t, 2, strings.Count(tminus(t, p.a, 0, "status"), "\n"+nameB+" "))
}
