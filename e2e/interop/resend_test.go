package interop

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

var resendScenarios = []scenario{
	{name: "resend-after-send-back", run: resendsDeadLetter(driver.Subscription{MaxRetries: 1})},
	{name: "resend-after-plain-send", run: resendsDeadLetter(driver.Subscription{MaxRetries: 1, BreakSendBack: true}), only: stockClients},
}

// A dead letter that is sent again looks like a first delivery to any client, and
// the broker can follow it however the client hands it back.
func resendsDeadLetter(sub driver.Subscription) func(*scene) {
	return func(s *scene) {
		if s.target.isRocketMQ() {
			s.t.Skip("RocketMQ has no such request")
		}
		s.skipWithoutFallback(sub)
		s.setQueues(s.topic, 1)
		id := s.produce(driver.Sync, driver.Outgoing{Body: "poison", Properties: failUntil(99)})[0].ID
		a := s.join("a", sub)
		letter := s.awaitStored(transport.DeadLetterPrefix+s.group, 1)[0].ID()
		resend := func() (reply remoting.ResendReply) {
			require.NoError(s.t, s.must(remoting.RequestResend, &remoting.ResendHeader{Group: s.group, ID: letter}, nil).Decode(&reply))
			return reply
		}

		assert.False(s.t, resend().Repeat)
		s.awaitStored(transport.DeadLetterPrefix+s.group, 2)
		assert.True(s.t, resend().Repeat)
		got := a.leave()
		require.Len(s.t, got, 4)
		for i, d := range got {
			assert.Equal(s.t, []string{s.topic, id}, []string{d.Topic, d.ID})
			assert.Equal(s.t, i%2, d.Retries)
		}

		var lives []transport.Life
		require.NoError(s.t, s.must(remoting.RequestLife, &remoting.LifeHeader{Topic: s.topic, Word: id}, nil).DecodeBody(&lives))
		require.Len(s.t, lives, 1)
		require.Len(s.t, lives[0].Groups, 1)
		assert.Equal(s.t, transport.FateDead, lives[0].Groups[0].Fate)
		assert.Equal(s.t, 2, lives[0].Groups[0].Failures)
		assert.NotZero(s.t, lives[0].Groups[0].Resent)
	}
}
