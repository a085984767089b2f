package ops

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// These tests cover what real clients in e2e/interop cannot be made to do: they
// pull only from the leader, and the Python package has no transactions.

// asJava returns a request that names Java as its sender.
func asJava(t *testing.T, request *transport.Frame) *transport.Frame {
	wire, err := request.Encode()
	require.NoError(t, err)
	const languageAt = 10 // in the binary form, after two lengths and the code
	wire[languageAt] = 0
	request, err = transport.ReadFrame(bytes.NewReader(wire))
	require.NoError(t, err)
	require.Equal(t, transport.LanguageJava, request.Language())
	return request
}

// listen connects to a node, and returns the requests with one code that it sends.
func listen(t *testing.T, n *rig.Node, code transport.Code) (*transport.Conn, <-chan *transport.Frame) {
	requests := make(chan *transport.Frame, 1)
	conn, err := transport.Dial(t.Context(), n.Addr(), func(f *transport.Frame) {
		if f.Code == code && !f.IsReply() && len(requests) == 0 {
			requests <- f
		}
	})
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn, requests
}

func awaitRequest(t *testing.T, requests <-chan *transport.Frame) *transport.Frame {
	select {
	case f := <-requests:
		return f
	case <-time.After(time.Minute):
		require.FailNow(t, "the node sent no such request")
		return nil
	}
}

func TestACheckBackIsJSONOnEveryNode(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Conf: "transactionTimeOut=100\ntransactionCheckInterval=300"})
	for _, n := range c.Nodes {
		conn, checks := listen(t, n, transport.RequestCheckTransaction)
		group := "producer-" + n.Name
		beat := transport.Heartbeat{ClientID: group, Producers: []transport.Producer{{Group: group}}}
		_, err := conn.Call(t.Context(), transport.NewRequest(transport.RequestHeartbeat, nil, transport.EncodeBody(beat)))
		require.NoError(t, err)
		_, err = c.Call(t.Context(), transport.NewRequest(transport.RequestSend, &transport.SendHeader{
			ProducerGroup: group, Topic: topic, Properties: transport.Properties("").With(transport.PropertyTransaction, "true"),
		}, []byte("half")))
		require.NoError(t, err)
		assert.Equal(t, transport.FormJSON, awaitRequest(t, checks).Form, n.Name)
	}
}

func TestAConsumerIsAskedForItsFilterThroughARelay(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	producer := connect(t, c)
	send(t, producer, "old", client.Tag("old"))
	send(t, producer, "new", client.Tag("new"))
	subscribed := func(tag string, version int64) []transport.Subscription {
		return []transport.Subscription{{Topic: topic, FilterKind: transport.FilterSQL, Filter: "TAGS = '" + tag + "'", Version: version}}
	}

	conn, questions := listen(t, c.Others(leaderOf(t, c))[0], transport.RequestRunningInfo)
	beat := transport.Heartbeat{ClientID: "c", Consumers: []transport.Consumer{{Group: "g", Subscriptions: subscribed("old", 1)}}}
	_, err := conn.Call(t.Context(), transport.NewRequest(transport.RequestHeartbeat, nil, transport.EncodeBody(beat)))
	require.NoError(t, err)
	go func() {
		for {
			select {
			case question := <-questions:
				info := transport.EncodeBody(transport.RunningInfo{Subscriptions: subscribed("new", 2)})
				_ = conn.Send(question.Reply(transport.ReplySuccess, nil, info)) // if it is lost, the pull fails
			case <-conn.Done():
				return
			}
		}
	}()

	pull := asJava(t, transport.NewRequest(transport.RequestPull,
		&transport.PullHeader{QueueHeader: queue, Group: "g", MaxMessages: 9, SubVersion: 2, FilterKind: transport.FilterSQL}, nil))
	var records []transport.Record
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		reply, err := conn.Call(ctx, pull)
		require.NoError(t, err)
		records, err = transport.DecodeRecords(reply.Body)
		require.NoError(t, err)
		return reply.Err() // a pull that has spent its time waiting gets nothing, and is repeated
	}))
	require.Len(t, records, 1)
	assert.Equal(t, "new", string(records[0].Body))
}

func TestTheLimitOnAStockPullCanBeChanged(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Nodes: 1, Conf: "maxTransferCountOnMessageInMemory=2"})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	producer := connect(t, c)
	for range 3 {
		send(t, producer, "x")
	}
	own := rig.PullRequest(queue, 0, 0)
	for want, pull := range map[int]*transport.Frame{2: asJava(t, own), 3: own} {
		reply, err := c.Call(t.Context(), pull)
		require.NoError(t, err)
		records, _, err := rig.DecodePull(reply)
		require.NoError(t, err)
		assert.Len(t, records, want, pull.Language())
	}
}
