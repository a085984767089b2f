package scale

import (
	"bytes"
	"compress/zlib"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/grpcwire"
)

// This is not with the other tests of gRPC, whose nodes are too slow for it under the race detector.
func TestAHugeSendOverGRPCIsRefused(t *testing.T) {
	conn, err := grpc.NewClient(rig.Start(t, rig.Options{Nodes: 1}).Nodes[0].Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	send := func(body []byte, encoding grpcwire.Encoding) (*grpcwire.Status, error) {
		reply, err := grpcwire.NewMessagingServiceClient(conn).SendMessage(t.Context(), &grpcwire.SendMessageRequest{Messages: []*grpcwire.Message{{
			Topic: &grpcwire.Resource{Name: "orders"}, Body: body, SystemProperties: &grpcwire.SystemProperties{MessageId: "id", BodyEncoding: encoding},
		}}})
		return reply.GetStatus(), err
	}

	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, err = w.Write(make([]byte, 65<<20))
	require.NoError(t, errors.Join(err, w.Close()))
	refusal, err := send(packed.Bytes(), grpcwire.Encoding_GZIP)
	require.NoError(t, err)
	assert.Equal(t, grpcwire.Code_MESSAGE_CORRUPTED, refusal.GetCode())
	assert.Contains(t, refusal.GetMessage(), "past the limit")

	_, err = send(make([]byte, 17<<20), grpcwire.Encoding_IDENTITY)
	assert.Equal(t, codes.ResourceExhausted, status.Code(err), "%v", err)

	accepted, err := send([]byte("x"), grpcwire.Encoding_IDENTITY)
	require.NoError(t, err)
	assert.Equal(t, grpcwire.Code_OK, accepted.GetCode(), accepted.GetMessage())
}
