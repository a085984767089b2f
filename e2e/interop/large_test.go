//go:build interop

package interop

import (
	"crypto/rand"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// TestLargeMessages takes a message of nearly maxMessageSize=10485760 through its
// whole life. The clients take turns, since its entries would slow any other story.
func TestLargeMessages(t *testing.T) {
	const maxMessageBytes = 10 << 20
	cluster := rig.Start(t, rig.Options{Nodes: 3, Conf: strings.Join(append(settings(), "maxMessageSize=10485760"), "\n")})
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	on := target{nameServers: cluster.Addrs(), broker: cluster.Others(leader)[0].Addr(), cluster: cluster}

	// Stock producers compress, which takes this text back to the size of its noise.
	noise := make([]byte, maxMessageBytes*95/100)
	rand.Read(noise)
	body := base64.StdEncoding.EncodeToString(noise)

	for _, with := range []client{stockGoClient(t), javaClient(t, "java-5", java5).application()} {
		t.Run(with.name, func(t *testing.T) {
			process := with.launch(t, on)
			newScene(t, on, with, process).warmUp()
			largeMessage(newScene(t, on, with, process), body)
		})
	}
}

func largeMessage(s *scene, body string) {
	s.setQueues(s.topic, 1)
	// On a busy machine an entry of this size can cost the leader its term.
	var receipt driver.Receipt
	s.eventually("the send", func() bool {
		receipts, err := s.tryProduce(driver.Sync, driver.Outgoing{Body: body, DelayLevel: 1, Properties: failUntil(99)})
		if err != nil {
			s.t.Log(err)
			return false
		}
		receipt = receipts[0]
		return true
	})
	consumer := s.join("a", driver.Subscription{MaxRetries: 1})
	for _, d := range consumer.await(2) {
		assert.True(s.t, d.Body == body, "try %d differs", d.Retries)
	}

	dead := s.awaitStored(transport.DeadLetterPrefix+s.group, 1)[0] // through a follower
	assert.Greater(s.t, len(dead.Body), 9<<20)
	assert.True(s.t, inflated(s.t, dead) == body, "the dead letter differs")
	consumer.leave()

	if s.client.family == java5 {
		found, err := s.process.Lookup(s.context(), driver.Lookup{Topic: s.topic, Index: driver.ByID, Value: receipt.ID})
		require.NoError(s.t, err)
		assert.True(s.t, found[0].Body == body, "what was looked up differs")
	}
}
