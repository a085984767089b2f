package grpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/credentials"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestOnePortServesBothProtocolsWithAndWithoutTLS(t *testing.T) {
	t.Parallel()
	n, trusting := rig.Start(t, rig.Options{Nodes: 1}).Nodes[0], &tls.Config{InsecureSkipVerify: true}
	dial(t, n).send(message("plain"))
	secured := dialWith(t, n, credentials.NewTLS(trusting))
	secured.send(message("secured"))
	assert.ElementsMatch(t, []string{"plain", "secured"}, bodiesOf(secured.receive(2, receiveRequest(time.Second))))

	conn, err := remoting.Dialer{TLS: trusting}.Dial(t.Context(), n.Addr(), nil)
	require.NoError(t, err)
	defer conn.Close()
	reply, err := conn.Call(t.Context(), remoting.NewRequest(remoting.RequestStatus, nil, nil))
	require.NoError(t, err)
	assert.NoError(t, reply.Err())
}

func (c *caller) as(user string, secret transport.Secret) *caller {
	const now = "20300102T030405Z"
	signed := *c
	signed.headers = append([]string{"x-mq-date-time", now, "authorization", fmt.Sprintf(
		"MQv2-HMAC-SHA1 Credential=%s/region/service, SignedHeaders=x-mq-date-time, Signature=%X", user, transport.Signature{Text: []byte(now)}.Digest(secret),
	)}, c.headers...)
	return &signed
}

func TestASecuredNodeTakesOnlyTLSAndItsUsers(t *testing.T) {
	t.Parallel()
	keys := rig.MakeKeys(t)
	n, admin := rig.Start(t, rig.Options{Nodes: 1, Customize: keys.Secure}).Nodes[0], keys.Admin.Credentials
	plain := dial(t, n).as(admin.User, admin.Secret)
	_, err := plain.SendMessage(plain.context(), &wire.SendMessageRequest{Messages: []*wire.Message{message("x")}})
	require.Error(t, err)

	c := dialWith(t, n, credentials.NewTLS(keys.Admin.TLS))
	c.as(admin.User, admin.Secret).send(message("private"))
	// The connection is the one on which the admin has just signed.
	for _, stranger := range []*caller{c, c.as("", ""), c.as(admin.User, "a guess"), c.as("stranger", "")} {
		hasStatus(t, stranger.trySend(message("x")), wire.Code_UNAUTHORIZED, "access denied")
		status, messages := stranger.poll(receiveRequest(0))
		hasStatus(t, status, wire.Code_UNAUTHORIZED, "access denied")
		assert.Empty(t, messages)
		stream, err := stranger.Telemetry(stranger.context())
		require.NoError(t, err)
		command, err := stream.Recv()
		require.NoError(t, err)
		hasStatus(t, command.GetStatus(), wire.Code_UNAUTHORIZED, "access denied")
	}
	assert.Equal(t, []string{"private"}, bodiesOf(c.as(admin.User, admin.Secret).receive(1, receiveRequest(time.Second))))
}

func TestANodeThatIsCutOffClosesItsConnections(t *testing.T) {
	t.Parallel()
	cluster := rig.Start(t, rig.Options{})
	c := dial(t, cluster.Nodes[0])
	stream, err := c.Telemetry(c.context())
	require.NoError(t, err)
	_, err = stream.Header()
	require.NoError(t, err)

	rig.Kill(cluster.Nodes[1:]...)
	_, err = stream.Recv()
	assert.ErrorContains(t, err, "Unavailable")

	require.NoError(t, cluster.Start(t.Context()))
	assert.NoError(t, rig.Until(t.Context(), func(context.Context) error {
		reply, err := c.SendMessage(c.context(), &wire.SendMessageRequest{Messages: []*wire.Message{message("x")}})
		if err == nil && reply.GetStatus().GetCode() != wire.Code_OK {
			return errors.New(reply.GetStatus().GetMessage())
		}
		return err
	}))
}

func TestAConsumerMayStartBeforeItsTopicExists(t *testing.T) {
	t.Parallel()
	c := dial(t, rig.Start(t, rig.Options{Nodes: 1}).Nodes[0])
	status, _ := c.poll(receiveRequest(100 * time.Millisecond))
	hasStatus(t, status, wire.Code_MESSAGE_NOT_FOUND, "")
	c.send(message("first"))
	assert.Equal(t, []string{"first"}, bodiesOf(c.receive(1, receiveRequest(time.Second))))
}

func TestALostConnectionKeepsItsLeasesAndATerminationDoesNot(t *testing.T) {
	t.Parallel()
	cluster := rig.Start(t, rig.Options{})
	renewed := receiveRequest(time.Second)
	renewed.AutoRenew, renewed.BatchSize = true, 1
	lost, leaving, rival := dial(t, cluster.Nodes[0]), dial(t, cluster.Nodes[1]), dial(t, cluster.Nodes[2])
	rival.send(message("kept"))
	kept := lost.receive(1, renewed)[0]
	rival.send(message("returned"))
	leaving.receive(1, renewed)

	require.NoError(t, lost.conn.Close())
	reply, err := leaving.NotifyClientTermination(leaving.context(), &wire.NotifyClientTerminationRequest{Group: billing})
	require.NoError(t, err)
	hasStatus(t, reply.GetStatus(), wire.Code_OK, "")

	assert.Equal(t, []string{"returned"}, bodiesOf(rival.receive(1, receiveRequest(time.Second))))
	hasStatus(t, rival.ack(kept.GetSystemProperties().GetReceiptHandle()).GetStatus(), wire.Code_OK, "")
}

func TestANodeStopsUnderAnOpenStreamAndAHeldPoll(t *testing.T) {
	t.Parallel()
	n := rig.Start(t, rig.Options{Nodes: 1}).Nodes[0]
	c := dial(t, n)
	telemetry, err := c.Telemetry(c.context())
	require.NoError(t, err)
	_, err = telemetry.Header()
	require.NoError(t, err)
	_, err = c.ReceiveMessage(c.context(), receiveRequest(20*time.Second))
	require.NoError(t, err)
	assert.NoError(t, n.Stop(t.Context()))
}
