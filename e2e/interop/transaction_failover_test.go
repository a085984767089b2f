//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Transactions that are open when the leader dies, or whose decision dies with
// it, are resolved once by the next leader.
func transactionsThroughFailover(t *testing.T) {
	const rounds = 10
	on := startTminus(t)
	var messages []driver.Outgoing
	var want []string
	for i := range rounds {
		committed, checked := fmt.Sprint("committed ", i), fmt.Sprint("committed on check ", i)
		want = append(want, committed, checked)
		messages = append(messages,
			transaction("rolled back", driver.Rollback, driver.Rollback),
			transaction("rolled back on check", undecided, driver.Rollback),
			transaction(checked, undecided, driver.Commit),
			transaction(committed, driver.Commit, driver.Commit),
		)
	}
	var scenes []*scene
	for _, with := range []client{javaClient(t, "java-5", java5), stockGoClient(t)} {
		s := newScene(t, on, with, with.launch(t, on))
		s.setQueues(s.topic, 4)
		// Both are warm before either begins, so the kill comes before the first check.
		s.produce(driver.Transactional, transaction("warm-up", driver.Rollback, driver.Rollback))
		scenes = append(scenes, s)
	}
	leader, err := on.cluster.Leader(t.Context())
	require.NoError(t, err)
	for _, s := range scenes {
		s.produce(driver.Transactional, messages...)
	}
	leader.Kill()

	for _, s := range scenes {
		s.eventually("every transaction to be resolved", func() bool { return s.pendingCount() == 0 })
		stored, err := on.cluster.ReadTopic(t.Context(), s.topic)
		require.NoError(t, err)
		assert.ElementsMatch(t, want, storedBodies(stored), s.client.name)
	}
}

// pendingCount returns how many of the topic's messages are undecided or not yet due.
func (s *scene) pendingCount() int64 {
	s.t.Helper()
	header := &remoting.PendingHeader{Selector: remoting.Selector{Topic: s.topic}}
	reply, err := s.target.cluster.Call(s.t.Context(), remoting.NewRequest(remoting.RequestCountPending, header, nil))
	require.NoError(s.t, err)
	var page transport.PendingPage
	require.NoError(s.t, reply.DecodeBody(&page))
	return page.Count
}
