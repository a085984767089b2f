package security

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

func (s *site) repliesGoToTheRequester(t *testing.T) {
	const topic, replyTopic, clientID = "questions", "DefaultCluster_REPLY_TOPIC", "requester"
	require.NoError(t, s.admin.CreateTopic(t.Context(), topic, 1))
	_, follower := s.roles(t)
	// Both have one client id. Each counts the replies that it is given.
	connect := func() (*caller, *atomic.Int32) {
		c, replies := new(atomic.Pointer[caller]), new(atomic.Int32)
		c.Store(new(dial(t, follower, s.user(t, transport.Rights{Send: []string{topic}}), func(f *remoting.Frame) {
			if f.Code == remoting.RequestPushReply {
				replies.Add(1)
				assert.NoError(t, c.Load().Send(f.Reply(transport.ReplySuccess, nil, nil)))
			}
		})))
		beat := remoting.EncodeBody(remoting.Heartbeat{ClientID: clientID, Producers: []remoting.Producer{{Group: "p"}}})
		require.NoError(t, c.Load().do(remoting.NewRequest(remoting.RequestHeartbeat, nil, beat)).Err())
		return c.Load(), replies
	}
	requester, replies := connect()
	_, namesakesReplies := connect()

	question := &remoting.SendHeader{Topic: topic, Properties: record.Properties("").With(record.PropertyReplyTo, clientID)}
	require.NoError(t, requester.do(remoting.NewRequest(remoting.RequestSend, question, []byte("?"))).Err())
	responder := s.relayed(t, s.user(t, transport.Rights{Consume: []string{topic}, Send: []string{replyTopic}}))
	stored, _, err := rig.DecodePull(responder.do(remoting.NewRequest(remoting.RequestPull, &remoting.PullHeader{
		QueueHeader: remoting.QueueHeader{Topic: topic}, Group: transport.WatchGroup, Flags: remoting.PullHasFilter | remoting.PullMayHold, Filter: "*", HoldMillis: 10_000,
	}, nil)))
	require.NoError(t, err)
	require.Len(t, stored, 1)

	reply := func() error {
		return responder.do(remoting.NewRequest(remoting.RequestReply, &remoting.SendHeader{Topic: replyTopic, Properties: stored[0].Properties}, []byte("!"))).Err()
	}
	require.NoError(t, reply())
	assert.Positive(t, replies.Load())
	requester.Close()
	assert.Error(t, reply())
	assert.Zero(t, namesakesReplies.Load())
}
