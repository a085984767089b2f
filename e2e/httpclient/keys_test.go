package httpclient

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// stockSend sends a timer of an hour with a key and one more property, as a stock
// producer does. It returns the id and the offset that the producer would show.
type stockSend func(a api, topic, key, name, value string) (id string, offset int64)

func sendByRemoting(a api, topic, key, name, value string) (string, int64) {
	properties := record.Properties("").With(record.PropertyUniqueKey, rand.Text()).
		With(record.PropertyKeys, key).With(record.PropertyDelaySeconds, "3600").With(name, value)
	header := &remoting.SendHeader{ProducerGroup: "shop", Topic: topic, Template: "TBW102", TemplateQueues: 4, Properties: properties}
	reply, err := rig.Call(a.t.Context(), a.node.Addr(), remoting.NewRequest(remoting.RequestSendCompact, header, []byte("x")))
	require.NoError(a.t, err)
	var sent remoting.SendReply
	require.NoError(a.t, reply.Decode(&sent))
	return sent.MessageIDs, sent.QueueOffset
}

func sendByGRPC(a api, topic, key, name, value string) (string, int64) {
	conn, err := grpc.NewClient(a.node.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(a.t, err)
	defer func() { assert.NoError(a.t, conn.Close()) }()
	reply, err := grpcwire.NewMessagingServiceClient(conn).SendMessage(a.t.Context(), &grpcwire.SendMessageRequest{Messages: []*grpcwire.Message{{
		Topic: &grpcwire.Resource{Name: topic}, Body: []byte("x"), UserProperties: map[string]string{name: value},
		SystemProperties: &grpcwire.SystemProperties{MessageId: rand.Text(), Keys: []string{key}, DeliveryTimestamp: timestamppb.New(time.Now().Add(time.Hour))},
	}}})
	require.NoError(a.t, err)
	require.Equal(a.t, grpcwire.Code_OK, reply.GetStatus().GetCode(), reply.GetStatus().GetMessage())
	return reply.GetEntries()[0].GetMessageId(), reply.GetEntries()[0].GetOffset()
}

// Each send goes through both nodes in turn, which for Remoting is the producer's choice of a Raft group.
func testStockKeys(topic string, send stockSend) func(pair) {
	return func(p pair) {
		t := p[0].t
		p.createTopic(topic)
		cancel := func(a api, key string) string {
			id, count := send(a, topic, "none", record.PropertyCancelKey, key)
			return fmt.Sprint(id, " ", count)
		}

		first, _ := send(p[0], topic, "repeated", record.PropertyIdempotencyKey, "once")
		repeat, _ := send(p[1], topic, "repeated", record.PropertyIdempotencyKey, "once")
		assert.Equal(t, first, repeat)
		assert.Equal(t, 1, p[0].pending(topic))
		p[0].post("/api/topics/"+topic+"/move", `{"key": "repeated", "after": "0s"}`)
		p[0].receive(topic, 1)

		count := p.sendToBoth(topic, `{"body": "x", "after": "1h", "keys": ["paid"]`)
		assert.Equal(t, fmt.Sprint("CANCELLED ", count), cancel(p[0], "paid"))
		for _, a := range p {
			assert.Equal(t, []string{"CANCELLED 0", "TOO_LATE 0", "NOT_FOUND 0"}, []string{cancel(a, "paid"), cancel(a, "repeated"), cancel(a, "unknown")})
		}
		assert.Zero(t, p[0].pending(topic))

		p.sendToBoth(topic, `{"body": "x", "after": "1h", "keys": ["lot"]`)
		for _, a := range p {
			send(a, topic, "lot", record.PropertyReplaceKey, "lot")
			assert.Equal(t, 1, a.pending(topic))
		}
	}
}
