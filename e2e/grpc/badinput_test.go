package grpc

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestABadSendGetsItsStatusAndItsCause(t *testing.T) {
	t.Parallel()
	cluster := rig.Start(t, rig.Options{Nodes: 1, Conf: "maxMessageSize=200000"})
	c := dial(t, cluster.Nodes[0])
	type system = wire.SystemProperties
	for _, tc := range []struct {
		change func(*wire.Message, *system)
		code   wire.Code
		cause  string
	}{
		{func(m *wire.Message, _ *system) { m.Body = nil }, wire.Code_MESSAGE_BODY_EMPTY, "empty"},
		{func(m *wire.Message, _ *system) { m.Body = make([]byte, 200_001) }, wire.Code_MESSAGE_BODY_TOO_LARGE, "the limit is 200000"},
		{func(_ *wire.Message, s *system) { s.BodyEncoding = wire.Encoding_GZIP }, wire.Code_MESSAGE_CORRUPTED, "cannot be decompressed"},
		{func(m *wire.Message, _ *system) { m.Topic = &wire.Resource{Name: "my.topic"} }, wire.Code_ILLEGAL_TOPIC, "contains '.'"},
		{func(m *wire.Message, _ *system) { m.Topic = &wire.Resource{Name: transport.ScheduleTopic} }, wire.Code_FORBIDDEN, "reserved"},
		{func(m *wire.Message, _ *system) { m.SystemProperties = nil }, wire.Code_ILLEGAL_MESSAGE_ID, "no id"},
		{func(_ *wire.Message, s *system) { s.Tag = new("a|b") }, wire.Code_ILLEGAL_MESSAGE_TAG, "contains |"},
		{func(_ *wire.Message, s *system) { s.Keys = []string{"k\x02DELAY\x013"} }, wire.Code_ILLEGAL_MESSAGE_KEY, "the byte 1 or 2"},
		{func(m *wire.Message, _ *system) { m.UserProperties = map[string]string{"DELAY": "3"} }, wire.Code_ILLEGAL_MESSAGE_PROPERTY_KEY, "reserved"},
		{func(m *wire.Message, _ *system) {
			m.UserProperties = map[string]string{"big": strings.Repeat("v", 32_000)}
		}, wire.Code_MESSAGE_PROPERTIES_TOO_LARGE, "31743"},
		{func(_ *wire.Message, s *system) { s.DeliveryTimestamp = &timestamppb.Timestamp{Seconds: 1 << 60} }, wire.Code_ILLEGAL_DELIVERY_TIME, "out of range"},
		{func(_ *wire.Message, s *system) { s.DeliveryTimestamp = timestamppb.New(time.Now().AddDate(11, 0, 0)) }, wire.Code_BAD_REQUEST, "ten years"},
		{func(_ *wire.Message, s *system) { s.Priority = new(int32(0)) }, wire.Code_NOT_IMPLEMENTED, "priorities"},
	} {
		m := message("x")
		tc.change(m, m.SystemProperties)
		hasStatus(t, c.trySend(m), tc.code, tc.cause)
		hasStatus(t, c.trySend(m, m), tc.code, tc.cause)
	}
	hasStatus(t, c.trySend(), wire.Code_BAD_REQUEST, "no message")

	// Its first field, which should be a message, is cut short.
	malformed, reply := wrapperspb.Bytes([]byte{0x0a, 0x7f}), new(wire.SendMessageResponse)
	require.NoError(t, c.conn.Invoke(c.context(), wire.MessagingService_SendMessage_FullMethodName, malformed, reply))
	hasStatus(t, reply.GetStatus(), wire.Code_BAD_REQUEST, "malformed")

	c.send(message("first"), message("second"))
	stored, err := cluster.AwaitBodies(t.Context(), orders.Name, 2)
	require.NoError(t, err)
	assert.Equal(t, []string{"first", "second"}, stored)
}

func TestAForgedReceiptOrHandleChangesNothing(t *testing.T) {
	t.Parallel()
	c := dial(t, rig.Start(t, rig.Options{Nodes: 1}).Nodes[0])
	c.send(message("x"))
	receipt := c.receive(1, receiveRequest(time.Second))[0].GetSystemProperties().GetReceiptHandle()
	_, withoutToken, _ := strings.Cut(receipt, " ")
	for _, forged := range []string{"", "rubbish", "1 " + withoutToken, receipt + "-other", "1 99 0 orders " + brokerName, "1 -1 -1 nowhere " + brokerName} {
		hasStatus(t, c.ack(forged).GetStatus(), wire.Code_INVALID_RECEIPT_HANDLE, "receipt")
		changed, err := c.ChangeInvisibleDuration(c.context(),
			&wire.ChangeInvisibleDurationRequest{Group: billing, Topic: orders, ReceiptHandle: forged, InvisibleDuration: durationpb.New(0)})
		require.NoError(t, err)
		hasStatus(t, changed.GetStatus(), wire.Code_INVALID_RECEIPT_HANDLE, "receipt")
	}
	status, _ := c.poll(receiveRequest(0))
	hasStatus(t, status, wire.Code_MESSAGE_NOT_FOUND, "")

	mixed := c.ack(receipt, "rubbish")
	assert.Equal(t, wire.Code_INVALID_RECEIPT_HANDLE, mixed.GetStatus().GetCode())
	assert.Equal(t, wire.Code_OK, mixed.GetEntries()[0].GetStatus().GetCode())

	ended, err := c.EndTransaction(c.context(), &wire.EndTransactionRequest{Topic: orders, TransactionId: "rubbish", Resolution: wire.TransactionResolution_COMMIT})
	require.NoError(t, err)
	hasStatus(t, ended.GetStatus(), wire.Code_INVALID_TRANSACTION_ID, "did not issue")
	recalled, err := c.RecallMessage(c.context(), &wire.RecallMessageRequest{Topic: orders, RecallHandle: "rubbish"})
	require.NoError(t, err)
	hasStatus(t, recalled.GetStatus(), wire.Code_NOT_FOUND, "did not issue")
}

func TestABadReceiveGetsItsStatusAndItsCause(t *testing.T) {
	t.Parallel()
	c := dial(t, rig.Start(t, rig.Options{Nodes: 1}).Nodes[0])
	c.send(message("x"))
	for code, change := range map[wire.Code]func(*wire.ReceiveMessageRequest){
		wire.Code_ILLEGAL_CONSUMER_GROUP: func(r *wire.ReceiveMessageRequest) { r.Group = nil },
		wire.Code_ILLEGAL_TOPIC:          func(r *wire.ReceiveMessageRequest) { r.MessageQueue = nil },
		wire.Code_NOT_FOUND:              func(r *wire.ReceiveMessageRequest) { r.MessageQueue.Broker.Name = "nowhere" },
		wire.Code_ILLEGAL_INVISIBLE_TIME: func(r *wire.ReceiveMessageRequest) { r.InvisibleDuration = durationpb.New(13 * time.Hour) },
		wire.Code_ILLEGAL_FILTER_EXPRESSION: func(r *wire.ReceiveMessageRequest) {
			r.FilterExpression = &wire.FilterExpression{Type: wire.FilterType_SQL, Expression: "a >"}
		},
	} {
		request := receiveRequest(time.Second)
		change(request)
		status, messages := c.poll(request)
		hasStatus(t, status, code, " ")
		assert.Empty(t, messages)
	}
	assert.EqualValues(t, 1, c.receive(1, receiveRequest(time.Second))[0].GetSystemProperties().GetDeliveryAttempt())
}

// A Remoting producer can store what protobuf cannot carry. An SDK would fail the whole receive on it.
func TestAnOddRecordSpoilsNoOther(t *testing.T) {
	t.Parallel()
	cluster := rig.Start(t, rig.Options{Nodes: 1})
	require.NoError(t, cluster.CreateTopic(t.Context(), orders.Name, 1))
	for _, h := range []remoting.SendHeader{
		{SysFlag: record.FlagCompressed},
		{Properties: record.Properties("").With("name\xff", "value\xff"), BornMillis: 1 << 62},
	} {
		h.Topic = orders.Name
		_, err := cluster.Call(t.Context(), remoting.NewRequest(remoting.RequestSend, &h, []byte("not zlib")))
		require.NoError(t, err)
	}
	got := dial(t, cluster.Nodes[0]).receive(1, receiveRequest(time.Second))
	require.Len(t, got, 1)
	assert.Equal(t, map[string]string{"name\uFFFD": "value\uFFFD"}, got[0].GetUserProperties())
	assert.NoError(t, got[0].GetSystemProperties().GetBornTimestamp().CheckValid())
	_, err := cluster.AwaitBodies(t.Context(), transport.DeadLetterPrefix+billing.Name, 1)
	assert.NoError(t, err)
}
