//go:build interop

package interop

import (
	"bytes"
	"compress/zlib"
	"crypto/md5"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/grpcwire"
)

// wireScenarios make the calls that the SDKs here cannot be told to make, or that
// only the other SDKs do.
var wireScenarios = []sdkScenario{
	{name: "route", run: wireRoute},
	{name: "unknown-group", run: wireUnknownGroup},
	{name: "without-telemetry", run: wireWithoutTelemetry},
	{name: "repeated-send", run: wireRepeatedSend},
	{name: "compressed", run: wireCompressed},
	{name: "older-receipt", run: wireOlderReceipt},
	{name: "lite-topic", run: wireLeftOut(grpcwire.MessageType_LITE)},
	{name: "priority", run: wireLeftOut(grpcwire.MessageType_PRIORITY)},
}

// dialConsumer returns a client that has sent its settings.
func (s *sdkScene) dialConsumer() wireClient {
	s.t.Helper()
	c := s.dialGRPC()
	_, err := c.introduce()
	require.NoError(s.t, err)
	return c
}

func wireRoute(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	for _, queue := range s.dialGRPC().route() {
		assert.Equal(s.t, grpcwire.Permission_READ_WRITE, queue.GetPermission())
		assert.Zero(s.t, queue.GetBroker().GetId())
		assert.Equal(s.t, routeRepeatsEndpoints.at(s), proto.Equal(elsewhere, queue.GetBroker().GetEndpoints()))
	}
}

func wireUnknownGroup(s *sdkScene) {
	settings, err := s.dialGRPC().introduce()
	require.Equal(s.t, takesUnknownGroup.at(s), err == nil, err)
	if err == nil {
		assert.EqualValues(s.t, 17, settings.GetBackoffPolicy().GetMaxAttempts())
	}
}

func wireWithoutTelemetry(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	c := s.dialGRPC()
	c.send(c.message("1", "x"))
	reply, err := c.Heartbeat(c.context(), &grpcwire.HeartbeatRequest{Group: c.group, ClientType: grpcwire.ClientType_SIMPLE_CONSUMER})
	require.NoError(s.t, err)
	assert.Equal(s.t, heartbeatWithoutTelemetry.at(s), reply.GetStatus().GetCode())
	assert.Equal(s.t, receiveWithoutTelemetry.at(s), c.poll().code)
}

func wireRepeatedSend(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	c := s.dialGRPC()
	repeated := c.message(s.topic, "x")
	c.send(repeated, repeated)
	assert.Len(s.t, s.awaitStored(s.topic, copiesOfRepeatedSend.at(s)), copiesOfRepeatedSend.at(s))
}

// A body that is compressed as C++'s SDK does it reaches consumers of both protocols.
func wireCompressed(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	var compressed bytes.Buffer
	w := zlib.NewWriter(&compressed)
	_, err := w.Write([]byte(crossing.Body))
	require.NoError(s.t, errors.Join(err, w.Close()))
	c := s.dialConsumer()
	sent := c.message("1", compressed.String())
	sent.SystemProperties.BodyEncoding = grpcwire.Encoding_GZIP
	c.send(sent)

	reply := c.receive()
	assert.Equal(s.t, rustGetsTimestamp.at(s), reply.hasTimestamp)
	got := reply.messages[0]
	require.Equal(s.t, encodingOfCompressedBody.at(s), got.GetSystemProperties().GetBodyEncoding())
	bodyOf := map[grpcwire.Encoding]string{grpcwire.Encoding_IDENTITY: crossing.Body, grpcwire.Encoding_GZIP: compressed.String()}
	assert.Equal(s.t, bodyOf[encodingOfCompressedBody.at(s)], string(got.GetBody()))
	assert.Equal(s.t, fmt.Sprintf("%X", md5.Sum(got.GetBody())), got.GetSystemProperties().GetBodyDigest().GetChecksum())

	s.group += "-remoting"
	s.declare(grpcwire.MessageType_NORMAL)
	s.join("a", driver.Subscription{}).getsExactly(crossing.Body)
}

// A client that lost the reply to a change has only the receipt from before it.
func wireOlderReceipt(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	c := s.dialConsumer()
	c.send(c.message("1", "x"))
	m := c.receive().messages[0]

	refused := c.change(m, 13*time.Hour)
	require.Equal(s.t, grpcwire.Code_ILLEGAL_INVISIBLE_TIME, refused.GetStatus().GetCode())
	assert.Equal(s.t, refusedChangeReturnsReceipt.at(s), refused.GetReceiptHandle() == m.GetSystemProperties().GetReceiptHandle())

	require.Equal(s.t, grpcwire.Code_OK, c.change(m, time.Second).GetStatus().GetCode())
	require.Equal(s.t, grpcwire.Code_OK, c.ack(m))
	if returnsAfterAckWithOlderReceipt.at(s) {
		assert.Equal(s.t, m.GetBody(), c.receive().messages[0].GetBody())
	} else {
		assert.Equal(s.t, grpcwire.Code_MESSAGE_NOT_FOUND, c.poll().code)
	}
}

// wireLeftOut sends a type that tminus does not have. Its routes leave the type
// out, so an SDK would refuse by itself.
func wireLeftOut(kind grpcwire.MessageType) func(*sdkScene) {
	return func(s *sdkScene) {
		s.declare(kind)
		c := s.dialGRPC()
		m := c.message("1", "x")
		m.SystemProperties.MessageType = kind
		if kind == grpcwire.MessageType_LITE {
			m.SystemProperties.LiteTopic = new("part")
		} else {
			m.SystemProperties.Priority = new(int32(1))
		}
		want := sendWithLiteTopicOrPriority.at(s)
		assert.Equal(s.t, want == grpcwire.Code_OK, slices.Contains(c.route()[0].GetAcceptMessageTypes(), kind))
		status := c.trySend(m)
		assert.Equal(s.t, want, status.GetCode(), status.GetMessage())

		if kind == grpcwire.MessageType_LITE && want != grpcwire.Code_OK {
			reply, err := c.SyncLiteSubscription(c.context(), &grpcwire.SyncLiteSubscriptionRequest{Topic: c.topic, Group: c.group})
			require.NoError(s.t, err)
			assert.Equal(s.t, want, reply.GetStatus().GetCode())
		}
	}
}
