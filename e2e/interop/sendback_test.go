//go:build !interop

package interop

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// Go v2.1.2 takes any reply to a send-back for success, and commits the offset.
func TestAMessageThatFailsWithoutAMajorityIsRetried(t *testing.T) {
	t.Parallel()
	on, with := startTminus(t), stockGoTagClient(t)
	s := newScene(t, on, with, with.launch(t, on))
	leader, err := on.cluster.Leader(t.Context())
	require.NoError(t, err)
	s.setQueues(s.topic, 1)
	s.put(s.topic, 0, "first")
	a := s.join("a", driver.Subscription{})
	s.eventually("a commit", func() bool { return s.committed(s.group, s.topic, 0) == 1 })

	// The reply to its pull waits in its socket while the majority goes.
	require.NoError(t, s.process.Signal(syscall.SIGSTOP))
	pulled := messagesOut(t, leader)
	require.NoError(t, s.trySend(s.topic, 0, "fails once", driver.FailUntil+"\x011\x02").Err())
	s.eventually("the pull's reply", func() bool { return messagesOut(t, leader) > pulled })
	rig.Kill(on.cluster.Others(leader)...)
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		status, err := leader.Status(ctx)
		if err == nil && status.LeaderID != "" {
			return errors.New("it still leads")
		}
		return err
	}))
	require.NoError(t, s.process.Signal(syscall.SIGCONT))
	s.eventually("the send-back to be refused", func() bool { return strings.Contains(leader.Log(), `"code": 36`) })

	require.NoError(t, on.cluster.Start(t.Context()))
	s.inspector = inspect(t, on)
	s.eventually("a retry", func() bool { got := a.deliveries(); return got[len(got)-1].Retries == 1 })
	s.eventually("its commit", func() bool { return s.committed(s.group, s.topic, 0) == 2 })
}

// Its orderly consumer sends a message back to the node that stored it.
func TestAnOrderlyConsumerGivesUpOnAMessageOfALostLeader(t *testing.T) {
	t.Parallel()
	on, with := startTminus(t), stockGoTagClient(t)
	leader, err := on.cluster.Leader(t.Context())
	require.NoError(t, err)
	s := newScene(t, on, with, with.launch(t, on))
	s.setQueues(s.topic, 1)
	require.NoError(t, s.trySend(s.topic, 0, "poison", driver.FailUntil+"\x0199\x02").Err())
	leader.Kill()
	_, err = rig.LeaderAmong(t.Context(), on.cluster.Running())
	require.NoError(t, err)
	s.nameServer = s.broker

	s.join("a", driver.Subscription{Style: driver.Orderly, MaxRetries: 1})
	assert.Equal(t, []string{"poison"}, storedBodies(s.awaitStored(transport.DeadLetterPrefix+s.group, 1)))
}

func messagesOut(t *testing.T, n *rig.Node) float64 {
	count, err := n.Metric(t.Context(), "tminus_messages_pulled_total")
	require.NoError(t, err)
	return count
}
