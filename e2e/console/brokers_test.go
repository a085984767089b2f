package console

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

func TestOneOfTwoRaftGroupsStops(t *testing.T) {
	t.Parallel()
	a := rig.Start(t, rig.Options{Nodes: 1})
	b, err := a.NewGroup("broker-b", rig.Options{})
	require.NoError(t, err)
	require.NoError(t, b.EndWith(t).Start(t.Context()))
	s := sceneOf(t, a)
	remote := func(c *assert.CollectT) transport.BrokerStatus {
		brokers := decoded[transport.Status](c, s.get(c, "/api/status")).Brokers
		require.Len(c, brokers, 2)
		return brokers[1]
	}
	eventually(t, func(c *assert.CollectT) { assert.Len(c, remote(c).Members, len(b.Nodes)) })
	decoded[struct{}](t, s.post(t, "/api/topics/orders/create", `{"queues": 1}`))
	held := map[string]int{}
	eventually(t, func(c *assert.CollectT) {
		held[decoded[struct{ Broker string }](c, s.post(c, "/api/topics/orders/messages", `{"body": "x", "after": "1h"}`)).Broker]++
		assert.Len(c, held, 2)
	})
	page := s.open(t, "/")
	page.See("Healthy", "Pending "+strconv.Itoa(held[a.BrokerName]+held[b.BrokerName]))

	// One node goes first, and so leaves the routes.
	require.NoError(t, b.Nodes[2].Stop(t.Context()))
	eventually(t, func(c *assert.CollectT) { assert.Len(c, remote(c).Addresses, 2) })
	b.Kill()
	page.See("Down: broker-b.", "Still serving: broker-a.", a.Nodes[0].Addr()+" broker-a Leader Up")
	for _, n := range b.Nodes {
		page.See(n.Addr() + " broker-b – Broker down")
	}
	left := strconv.Itoa(held[a.BrokerName])
	page.See("Pending "+left+" next is due", "Leaves out broker-b. Delivering")
	s.visit(page, "/topics", "Leaves out broker-b.", "orders – 1 "+left)
	assert.Positive(t, decoded[transport.Status](t, s.get(t, "/api/status")).Version)
}
