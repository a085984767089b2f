package ops

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func mustCall(t *testing.T, conn *remoting.Conn, request *remoting.Frame) *remoting.Frame {
	t.Helper()
	reply, err := conn.Call(t.Context(), request)
	require.NoError(t, err)
	require.NoError(t, reply.Err())
	return reply
}

func commit(t *testing.T, conn *remoting.Conn, in remoting.QueueHeader, offset int64) {
	t.Helper()
	mustCall(t, conn, remoting.NewRequest(remoting.RequestCommitOffset, &remoting.CommitOffsetHeader{QueueHeader: in, Group: "billing", Offset: offset}, nil))
}

// join makes conn a push consumer of the group billing that wants only new messages.
func join(t *testing.T, conn *remoting.Conn) {
	mustCall(t, conn, remoting.NewRequest(remoting.RequestHeartbeat, nil, remoting.EncodeBody(remoting.Heartbeat{
		ClientID: "worker-7",
		Consumers: []remoting.Consumer{{
			Group: "billing", Type: transport.ConsumePush, Model: transport.ModelClustering, From: transport.FromLastOffset,
			Subscriptions: []remoting.Subscription{{Topic: topic, FilterKind: transport.FilterTag, Filter: "*"}},
		}},
	})))
}

// withMessages starts a node whose topic has one queue, with so many messages.
func withMessages(t *testing.T, count int) (*rig.Node, *remoting.Conn) {
	c := rig.Start(t, rig.Options{Nodes: 1})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	conn := dial(t, c.Nodes[0])
	for i := range count {
		mustCall(t, conn, rig.SendRequest(queue, fmt.Sprint(i), 0, []byte("x")))
	}
	return c.Nodes[0], conn
}

func TestACommitThatGoesBackIsReported(t *testing.T) {
	t.Parallel()
	n, conn := withMessages(t, 0)
	join(t, conn)
	for _, offset := range []int64{4000, 5000, 5000, 0} {
		commit(t, conn, queue, offset)
	}
	require.Eventually(t, func() bool { return strings.Contains(n.Log(), "took a group back") }, rig.WaitLimit, 10*time.Millisecond)
	assert.Regexp(t, `"group": "billing".*"from": 5000, "to": 0, "messages": 5000, "by": "127.0.0.1:\d+", "client": "worker-7"`, n.Log())
	assert.Contains(t, n.Metrics(), `tminus_group_rewound_messages_total{group="billing",host="127.0.0.1",topic="`+topic+`"} 5000`+"\n")
}

func TestAClientThatWantsOnlyAStoredOffsetIsStillToldWhereToStart(t *testing.T) {
	t.Parallel()
	_, conn := withMessages(t, 3)
	join(t, conn)
	query := remoting.NewRequest(remoting.RequestQueryOffset, &remoting.QueryOffsetHeader{QueueHeader: queue, Group: "billing", StoredOnly: true}, nil)
	start := remoting.OffsetReply{Offset: -1}
	require.NoError(t, mustCall(t, conn, sentBy(t, "JAVA", 413, query)).Decode(&start))
	assert.Zero(t, start.Offset)
}

// The C++ client goes on from the queue's end if its query for the offset times out.
func TestAConsumerThatMissedItsOffsetSkipsNothing(t *testing.T) {
	t.Parallel()
	_, conn := withMessages(t, 5)
	join(t, conn)
	commit(t, conn, queue, 2)
	pull := func() *remoting.Frame {
		return sentBy(t, "CPP", 301, remoting.NewRequest(remoting.RequestPull, &remoting.PullHeader{
			QueueHeader: queue, Group: "billing", Offset: 5, MaxMessages: 32,
		}, nil))
	}
	records, err := record.DecodeAll(mustCall(t, conn, pull()).Body)
	require.NoError(t, err)
	assert.Len(t, records, 3)

	reply, err := conn.Call(t.Context(), pull())
	require.NoError(t, err)
	assert.Equal(t, transport.ReplyNothingNew, reply.Code, "it is at work on those three")
}

func TestCreatingATopicAgainChangesOnlyWhatIsGiven(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Nodes: 1})
	conn, last := dial(t, c.Nodes[0]), remoting.QueueHeader{Topic: topic, QueueID: 15}
	assert.Contains(t, succeed(t, "topic", "create", servers(c), topic), "queues 0 to 3")
	assert.Contains(t, succeed(t, "topic", "create", servers(c), "--queues=16", topic), "queues 0 to 15")
	for i := range 3 {
		mustCall(t, conn, rig.SendRequest(last, fmt.Sprint(i), 0, []byte("x")))
	}
	mustCall(t, conn, remoting.NewRequest(remoting.RequestUpdateTopic,
		&remoting.UpdateTopicHeader{Topic: topic, ReadQueues: 16, WriteQueues: 16, Perm: transport.PermRead}, nil))

	assert.Contains(t, succeed(t, "topic", "create", servers(c), topic), "queues 0 to 15")
	assert.Contains(t, fail(t, "topic", "create", servers(c), "--queues=4", topic), "3 unread messages")
	commit(t, conn, last, 3)
	assert.Contains(t, succeed(t, "topic", "create", servers(c), "--queues=4", topic), "queues 0 to 3")
	assert.Regexp(t, `writing:?\s+not allowed`, succeed(t, "topic", "show", servers(c), topic))
}
