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
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// These tests cover what real clients in e2e/interop cannot be made to do: they
// pull only from the leader, and the Python package has no transactions.

// asJava returns a request that names Java as its sender.
func asJava(t *testing.T, request *remoting.Frame) *remoting.Frame {
	wire, err := request.Encode()
	require.NoError(t, err)
	const languageAt = 10 // in the binary form, after two lengths and the code
	wire[languageAt] = 0
	request, err = remoting.ReadFrame(bytes.NewReader(wire))
	require.NoError(t, err)
	require.Equal(t, remoting.LanguageJava, request.Language())
	return request
}

// listen connects to a node, and returns the requests with one code that it sends.
func listen(t *testing.T, n *rig.Node, code transport.Code) (*remoting.Conn, <-chan *remoting.Frame) {
	requests := make(chan *remoting.Frame, 1)
	conn, err := remoting.Dial(t.Context(), n.Addr(), func(f *remoting.Frame) {
		if f.Code == code && !f.IsReply() && len(requests) == 0 {
			requests <- f
		}
	})
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn, requests
}

func awaitRequest(t *testing.T, requests <-chan *remoting.Frame) *remoting.Frame {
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
		conn, checks := listen(t, n, remoting.RequestCheckTransaction)
		group := "producer-" + n.Name
		beat := remoting.Heartbeat{ClientID: group, Producers: []remoting.Producer{{Group: group}}}
		_, err := conn.Call(t.Context(), remoting.NewRequest(remoting.RequestHeartbeat, nil, remoting.EncodeBody(beat)))
		require.NoError(t, err)
		_, err = c.Call(t.Context(), remoting.NewRequest(remoting.RequestSend, &remoting.SendHeader{
			ProducerGroup: group, Topic: topic, Properties: record.Properties("").With(record.PropertyTransaction, "true"),
		}, []byte("half")))
		require.NoError(t, err)
		assert.Equal(t, remoting.FormJSON, awaitRequest(t, checks).Form, n.Name)
	}
}

func TestAConsumerIsAskedForItsFilterThroughARelay(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	producer := connect(t, c)
	send(t, producer, "old", client.Tag("old"))
	send(t, producer, "new", client.Tag("new"))
	subscribed := func(tag string, version int64) []remoting.Subscription {
		return []remoting.Subscription{{Topic: topic, FilterKind: transport.FilterSQL, Filter: "TAGS = '" + tag + "'", Version: version}}
	}

	conn, questions := listen(t, c.Others(leaderOf(t, c))[0], remoting.RequestRunningInfo)
	beat := remoting.Heartbeat{ClientID: "c", Consumers: []remoting.Consumer{{Group: "g", Subscriptions: subscribed("old", 1)}}}
	_, err := conn.Call(t.Context(), remoting.NewRequest(remoting.RequestHeartbeat, nil, remoting.EncodeBody(beat)))
	require.NoError(t, err)
	go func() {
		for {
			select {
			case question := <-questions:
				info := remoting.EncodeBody(remoting.RunningInfo{Subscriptions: subscribed("new", 2)})
				_ = conn.Send(question.Reply(transport.ReplySuccess, nil, info)) // if it is lost, the pull fails
			case <-conn.Done():
				return
			}
		}
	}()

	pull := asJava(t, remoting.NewRequest(remoting.RequestPull,
		&remoting.PullHeader{QueueHeader: queue, Group: "g", MaxMessages: 9, SubVersion: 2, FilterKind: transport.FilterSQL}, nil))
	var records []record.Record
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		reply, err := conn.Call(ctx, pull)
		require.NoError(t, err)
		records, err = record.DecodeAll(reply.Body)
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
	for want, pull := range map[int]*remoting.Frame{2: asJava(t, own), 3: own} {
		reply, err := c.Call(t.Context(), pull)
		require.NoError(t, err)
		records, _, err := rig.DecodePull(reply)
		require.NoError(t, err)
		assert.Len(t, records, want, pull.Language())
	}
}
