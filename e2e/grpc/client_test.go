package grpc

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tminusmq/tminus/internal/rig"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

const brokerName = "broker-a"

var orders, billing = &wire.Resource{Name: "orders"}, &wire.Resource{Name: "billing"}

type caller struct {
	wire.MessagingServiceClient
	t       *testing.T
	conn    *grpc.ClientConn
	headers []string
}

func dial(t *testing.T, n *rig.Node) *caller { return dialWith(t, n, insecure.NewCredentials()) }

func dialWith(t *testing.T, n *rig.Node, security credentials.TransportCredentials) *caller {
	conn, err := grpc.NewClient(n.Addr(), grpc.WithTransportCredentials(security), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(32<<20)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() }) // a test may have closed it
	return &caller{wire.NewMessagingServiceClient(conn), t, conn, []string{"x-mq-client-id", rand.Text()}}
}

func (c *caller) context() context.Context {
	ctx, cancel := context.WithTimeout(c.t.Context(), rig.WaitLimit)
	c.t.Cleanup(cancel)
	return metadata.AppendToOutgoingContext(ctx, c.headers...)
}

func message(body string) *wire.Message {
	return &wire.Message{Topic: orders, Body: []byte(body), SystemProperties: &wire.SystemProperties{MessageId: rand.Text()}}
}

func (c *caller) trySend(messages ...*wire.Message) *wire.Status {
	c.t.Helper()
	reply, err := c.SendMessage(c.context(), &wire.SendMessageRequest{Messages: messages})
	require.NoError(c.t, err)
	return reply.GetStatus()
}

func (c *caller) send(messages ...*wire.Message) {
	c.t.Helper()
	hasStatus(c.t, c.trySend(messages...), wire.Code_OK, "")
}

func hasStatus(t *testing.T, status *wire.Status, code wire.Code, cause string) {
	t.Helper()
	assert.Equal(t, code, status.GetCode(), status.GetMessage())
	assert.Contains(t, status.GetMessage(), cause)
}

func receiveRequest(hold time.Duration) *wire.ReceiveMessageRequest {
	return &wire.ReceiveMessageRequest{
		Group: billing, MessageQueue: &wire.MessageQueue{Topic: orders, Broker: &wire.Broker{Name: brokerName}}, BatchSize: 32,
		InvisibleDuration: durationpb.New(time.Hour), LongPollingTimeout: durationpb.New(hold),
	}
}

func (c *caller) poll(request *wire.ReceiveMessageRequest) (status *wire.Status, messages []*wire.Message) {
	c.t.Helper()
	stream, err := c.ReceiveMessage(c.context(), request)
	require.NoError(c.t, err)
	for {
		frame, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return status, messages
		}
		require.NoError(c.t, err)
		if frame.GetStatus() != nil {
			status = frame.GetStatus()
		} else if frame.GetMessage() != nil {
			messages = append(messages, frame.GetMessage())
		}
	}
}

// receive polls until so many messages have come.
func (c *caller) receive(count int, request *wire.ReceiveMessageRequest) (all []*wire.Message) {
	c.t.Helper()
	for deadline := time.Now().Add(rig.WaitLimit); len(all) < count; {
		require.True(c.t, time.Now().Before(deadline), "only %d of %d messages came", len(all), count)
		status, messages := c.poll(request)
		require.Contains(c.t, []wire.Code{wire.Code_OK, wire.Code_MESSAGE_NOT_FOUND}, status.GetCode(), status.GetMessage())
		all = append(all, messages...)
	}
	return all
}

func (c *caller) ack(receipts ...string) *wire.AckMessageResponse {
	c.t.Helper()
	request := &wire.AckMessageRequest{Group: billing, Topic: orders}
	for _, receipt := range receipts {
		request.Entries = append(request.Entries, &wire.AckMessageEntry{ReceiptHandle: receipt})
	}
	reply, err := c.AckMessage(c.context(), request)
	require.NoError(c.t, err)
	return reply
}

func bodiesOf(messages []*wire.Message) (bodies []string) {
	for _, m := range messages {
		bodies = append(bodies, string(m.GetBody()))
	}
	return bodies
}
