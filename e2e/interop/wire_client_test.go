//go:build interop

package interop

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tminusmq/tminus/transport/grpcwire"
)

// wireClient makes gRPC calls for a scene's topic and group, with no SDK in between.
type wireClient struct {
	grpcwire.MessagingServiceClient
	s            *sdkScene
	topic, group *grpcwire.Resource
}

func (s *sdkScene) dialGRPC() wireClient {
	s.t.Helper()
	conn, err := grpc.NewClient(s.on.endpoints[0], grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, conn.Close()) })
	return wireClient{
		MessagingServiceClient: grpcwire.NewMessagingServiceClient(conn), s: s,
		topic: &grpcwire.Resource{Name: s.topic}, group: &grpcwire.Resource{Name: s.group},
	}
}

func (c wireClient) context() context.Context {
	return metadata.AppendToOutgoingContext(c.s.context(), "x-mq-client-id", "wire@"+c.s.group, "x-mq-language", "RUST")
}

// introduce opens Telemetry as a SimpleConsumer, and returns the server's settings.
func (c wireClient) introduce() (*grpcwire.Settings, error) {
	c.s.t.Helper()
	stream, err := c.Telemetry(c.context())
	require.NoError(c.s.t, err)
	require.NoError(c.s.t, stream.Send(&grpcwire.TelemetryCommand{Command: &grpcwire.TelemetryCommand_Settings{Settings: &grpcwire.Settings{
		ClientType: grpcwire.ClientType_SIMPLE_CONSUMER.Enum(), RequestTimeout: durationpb.New(3 * time.Second),
		PubSub: &grpcwire.Settings_Subscription{Subscription: &grpcwire.Subscription{Group: c.group}},
	}}}))
	reply, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	require.Equal(c.s.t, grpcwire.Code_OK, reply.GetStatus().GetCode())
	return reply.GetSettings(), nil
}

// elsewhere is an address that no broker has. It is only ever named, as a balancer's would be.
var elsewhere = &grpcwire.Endpoints{Scheme: grpcwire.AddressScheme_IPv4, Addresses: []*grpcwire.Address{{Host: "127.0.0.9", Port: 9}}}

func (c wireClient) route() []*grpcwire.MessageQueue {
	c.s.t.Helper()
	reply, err := c.QueryRoute(c.context(), &grpcwire.QueryRouteRequest{Topic: c.topic, Endpoints: elsewhere})
	require.NoError(c.s.t, err)
	require.Equal(c.s.t, grpcwire.Code_OK, reply.GetStatus().GetCode(), reply.GetStatus().GetMessage())
	require.NotEmpty(c.s.t, reply.GetMessageQueues())
	return reply.GetMessageQueues()
}

// message returns a normal message.
func (c wireClient) message(id, body string) *grpcwire.Message {
	return &grpcwire.Message{Topic: c.topic, Body: []byte(body), SystemProperties: &grpcwire.SystemProperties{
		MessageId: id, MessageType: grpcwire.MessageType_NORMAL, BodyEncoding: grpcwire.Encoding_IDENTITY, BornTimestamp: timestamppb.Now(),
	}}
}

func (c wireClient) trySend(m *grpcwire.Message) *grpcwire.Status {
	c.s.t.Helper()
	reply, err := c.SendMessage(c.context(), &grpcwire.SendMessageRequest{Messages: []*grpcwire.Message{m}})
	require.NoError(c.s.t, err)
	return reply.GetStatus()
}

// send asks for the route first, as every SDK does.
func (c wireClient) send(messages ...*grpcwire.Message) {
	c.s.t.Helper()
	c.route()
	for _, m := range messages {
		status := c.trySend(m)
		require.Equal(c.s.t, grpcwire.Code_OK, status.GetCode(), status.GetMessage())
	}
}

// receiveReply is the frames of one reply.
type receiveReply struct {
	code         grpcwire.Code
	messages     []*grpcwire.Message
	hasTimestamp bool
}

func (c wireClient) poll() (reply receiveReply) {
	c.s.t.Helper()
	stream, err := c.ReceiveMessage(c.context(), &grpcwire.ReceiveMessageRequest{
		Group: c.group, MessageQueue: c.route()[0], BatchSize: 32,
		FilterExpression:  &grpcwire.FilterExpression{Type: grpcwire.FilterType_TAG, Expression: "*"},
		InvisibleDuration: durationpb.New(leaseTime), LongPollingTimeout: durationpb.New(pollTime),
	})
	require.NoError(c.s.t, err)
	for {
		frame, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return reply
		}
		require.NoError(c.s.t, err)
		switch content := frame.GetContent().(type) {
		case *grpcwire.ReceiveMessageResponse_Status:
			reply.code = content.Status.GetCode()
		case *grpcwire.ReceiveMessageResponse_Message:
			reply.messages = append(reply.messages, content.Message)
		case *grpcwire.ReceiveMessageResponse_DeliveryTimestamp:
			reply.hasTimestamp = true
		}
	}
}

// receive polls until messages come.
func (c wireClient) receive() (reply receiveReply) {
	c.s.t.Helper()
	c.s.eventually("a message", func() bool {
		reply = c.poll()
		return reply.code != grpcwire.Code_MESSAGE_NOT_FOUND
	})
	require.Equal(c.s.t, grpcwire.Code_OK, reply.code)
	require.NotEmpty(c.s.t, reply.messages)
	return reply
}

func (c wireClient) change(m *grpcwire.Message, invisible time.Duration) *grpcwire.ChangeInvisibleDurationResponse {
	c.s.t.Helper()
	reply, err := c.ChangeInvisibleDuration(c.context(), &grpcwire.ChangeInvisibleDurationRequest{
		Group: c.group, Topic: c.topic, InvisibleDuration: durationpb.New(invisible),
		MessageId: m.GetSystemProperties().GetMessageId(), ReceiptHandle: m.GetSystemProperties().GetReceiptHandle(),
	})
	require.NoError(c.s.t, err)
	return reply
}

func (c wireClient) ack(m *grpcwire.Message) grpcwire.Code {
	c.s.t.Helper()
	reply, err := c.AckMessage(c.context(), &grpcwire.AckMessageRequest{Group: c.group, Topic: c.topic, Entries: []*grpcwire.AckMessageEntry{{
		MessageId: m.GetSystemProperties().GetMessageId(), ReceiptHandle: m.GetSystemProperties().GetReceiptHandle(),
	}}})
	require.NoError(c.s.t, err)
	return reply.GetStatus().GetCode()
}
