package usertest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// twoBrokerNames dresses two nodes up as the masters of a RocketMQ cluster
// that has one topic: they have no status, and their routes list both.
func twoBrokerNames(t *testing.T, topic string) (a, b *proxy) {
	a, b = startBehindProxy(t, "brokerName=a"), startBehindProxy(t, "brokerName=b")
	for _, p := range []*proxy{a, b} {
		require.NoError(t, connect(t, p.addr()).CreateTopic(t.Context(), topic, 2))
	}
	route := fmt.Appendf(nil, `{
		"brokerDatas":[{"brokerName":"b","brokerAddrs":{0:%q}},{"brokerName":"a","brokerAddrs":{0:%q}}],
		"queueDatas":[
			{"brokerName":"b","perm":6,"readQueueNums":2,"writeQueueNums":2},
			{"brokerName":"a","perm":6,"readQueueNums":2,"writeQueueNums":2}]}`, b.addr(), a.addr())
	for _, p := range []*proxy{a, b} {
		p.apply(t, rules{answer: func(request *remoting.Frame) *remoting.Frame {
			var asked remoting.TopicHeader
			if request.Code == remoting.RequestRoute && request.Decode(&asked) == nil && asked.Topic == topic {
				return request.Reply(transport.ReplySuccess, nil, route)
			}
			if request.Code == remoting.RequestStatus {
				return refusal(request, transport.ReplyNotSupported)
			}
			return nil
		}})
	}
	return a, b
}

func TestSeveralBrokerNames(t *testing.T) {
	t.Parallel()
	const topic = "orders"
	a, b := twoBrokerNames(t, topic)
	c := connect(t, b.addr())
	sendAll(t, c, topic, numbers(0, 8), client.Keys("all"))
	assert.ElementsMatch(t, numbers(0, 8), receive(t, c, topic, "billing", 8, client.Orderly()).bodies())

	found, err := c.LookupKey(t.Context(), topic, "all")
	require.NoError(t, err)
	counts := map[string]int{}
	for _, m := range found {
		counts[m.Broker]++
		byID, err := c.Lookup(t.Context(), topic, m.OffsetID)
		require.NoError(t, err)
		assert.Equal(t, m, byID)
	}
	assert.Equal(t, map[string]int{"a": 4, "b": 4}, counts)

	a.apply(t, rules{answer: func(request *remoting.Frame) *remoting.Frame {
		return refusal(request, transport.ReplyUnavailable)
	}})
	for range 4 {
		assert.Equal(t, "b", send(t, c, topic, "x").Broker)
	}
}
