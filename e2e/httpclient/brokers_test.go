package httpclient

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// pair is a node of each of two Raft groups.
type pair [2]api

func TestTwoRaftGroups(t *testing.T) {
	t.Parallel()
	first := rig.Start(t, rig.Options{Nodes: 1})
	second, err := first.NewGroup("broker-b", rig.Options{Nodes: 1})
	require.NoError(t, err)
	require.NoError(t, second.EndWith(t).Start(t.Context()))
	p := pair{connect(t, first.Nodes[0]), connect(t, second.Nodes[0])}
	for _, a := range p {
		a.eventually("both Raft groups", func() bool {
			status, err := a.node.Status(t.Context())
			return err == nil && len(status.Brokers) == 2 && !slices.ContainsFunc(status.Brokers, func(b transport.BrokerStatus) bool { return !b.Up || b.Waiting })
		})
	}
	for name, part := range map[string]func(pair){
		"send and receive":   testAcrossGroups,
		"webhook":            testWebhookAcrossGroups,
		"keys over Remoting": testStockKeys("remoting", sendByRemoting),
		"keys over gRPC":     testStockKeys("grpc", sendByGRPC),
		"replace":            testReplaceAcrossGroups,
	} {
		t.Run(name, func(t *testing.T) { part(pair{p[0].in(t), p[1].in(t)}) })
	}
}

// createTopic waits until both nodes route to both Raft groups.
func (p pair) createTopic(topic string) {
	require.NoError(p[0].t, p[0].goClient().CreateTopic(p[0].t.Context(), topic, 1))
	for _, a := range p {
		a.eventually("the route", func() bool {
			var route transport.Route
			reply, err := rig.Call(a.t.Context(), a.node.Addr(), remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: topic}, nil))
			return err == nil && reply.DecodeBody(&route) == nil && len(route.Queues) == 2
		})
	}
}

// sendToBoth sends a message, which lacks its closing brace, until each Raft group has one. It returns how many it sent.
func (p pair) sendToBoth(topic, message string) (count int) {
	prefix := rand.Text()
	for brokers := map[string]bool{}; len(brokers) < 2; count++ {
		require.Less(p[0].t, count, 100, "all went to one Raft group")
		keyed := fmt.Sprintf(`%s, "idempotencyKey": "%s%d"}`, message, prefix, count)
		stored := p[0].send(topic, "%s", keyed)
		assert.Equal(p[0].t, stored, p[1].send(topic, "%s", keyed), "a repeat through another node")
		brokers[stored.Broker] = true
	}
	return count
}

func testAcrossGroups(p pair) {
	t := p[0].t
	p.createTopic("spread")
	require.NoError(t, p[0].goClient().ChangePolicy(t.Context(), "spread", transport.PolicyChange{Attempts: new(3), FIFO: new(true)}))
	p[1].post("/api/groups/spread/policy", `{"fifo": false, "delays": "1m"}`)
	group := call[transport.GroupReport](p[0], "/api/groups/spread", "")
	assert.Equal(t, "2 true 1m", fmt.Sprint(group.MaxRetries, group.LimitsPulls, group.Delays), "a report shows only what holds in each")

	count := p.sendToBoth("spread", `{"body": "x", "after": "100ms"`)
	var receipts []string
	for _, m := range p[0].receive("spread", count) {
		receipts = append(receipts, strconv.Quote(m.Receipt))
	}
	assert.JSONEq(t, fmt.Sprintf(`{"acknowledged": %d, "stale": []}`, count), p[1].post("/api/groups/spread/ack", `{"receipts": [%s]}`, strings.Join(receipts, ",")))
	assert.Empty(t, p[1].poll("spread", `{"group": "spread", "wait": "250ms"}`))
}

func testReplaceAcrossGroups(p pair) {
	p.createTopic("replaced")
	count := p.sendToBoth("replaced", `{"body": "old", "after": "1h", "keys": ["k"]`)
	assert.Equal(p[0].t, count, p[0].send("replaced", `{"body": "new", "after": "1h", "replace": "k"}`).Replaced)
	assert.Equal(p[0].t, 1, p[1].pending("replaced"))
}
