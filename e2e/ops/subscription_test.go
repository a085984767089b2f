package ops

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestAPullAheadOfItsHeartbeatNeitherStallsNorSkips(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Nodes: 1})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	producer := connect(t, c)
	send(t, producer, "x", client.Tag("old"))
	send(t, producer, "x", client.Tag("new"))

	conn := dial(t, c.Nodes[0])
	reply, err := conn.Call(t.Context(), remoting.NewRequest(remoting.RequestHeartbeat, nil, remoting.EncodeBody(remoting.Heartbeat{
		ClientID:  "c",
		Consumers: []remoting.Consumer{{Group: "g", Subscriptions: []remoting.Subscription{{Topic: topic, Filter: "old", Version: 1}}}},
	})))
	require.NoError(t, err)
	require.NoError(t, reply.Err())

	pull := func(version int64, kind string) (transport.Code, int) {
		h := &remoting.PullHeader{QueueHeader: queue, Group: "g", MaxMessages: 9, SubVersion: version, FilterKind: kind}
		reply, err := conn.Call(t.Context(), remoting.NewRequest(remoting.RequestPull, h, nil))
		require.NoError(t, err)
		records, err := record.DecodeAll(reply.Body)
		require.NoError(t, err)
		return reply.Code, len(records)
	}
	_, count := pull(1, transport.FilterTag)
	assert.Equal(t, 1, count)
	_, count = pull(2, transport.FilterTag)
	assert.Equal(t, 2, count)
	code, _ := pull(2, transport.FilterSQL)
	assert.Equal(t, transport.ReplyStaleSubscription, code)
}
