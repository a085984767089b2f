//go:build interop

package interop

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

// Stock producers with their default resends need no new route after the death of any node.
func failoverWithoutBalancer(t *testing.T) {
	clients, rounds := []client{stockGoClient(t), javaClient(t, "java-5", java5)}, 1
	if !testing.Short() {
		clients, rounds = append(clients, javaClient(t, "java-4.9", java4)), 3
	}
	for i := range clients {
		clients[i].command = append([]string{"env", driver.ResendsVariable + "=true"}, clients[i].command...)
	}
	on := startTminus(t)
	streams := startStreams(t, on, clients...)

	var deaths []death
	for range rounds {
		leader, err := on.cluster.Leader(t.Context())
		require.NoError(t, err)
		for _, node := range append(on.cluster.Others(leader), leader) {
			t.Logf("killing %s; the leader is %s", node.Addr(), leader.Addr())
			deaths = append(deaths, killUnder(t, node, streams))
			require.NoError(t, on.cluster.Start(t.Context()))
		}
	}
	for _, s := range streams {
		for _, send := range s.finish() {
			// The error is that of the last attempt, so only the time shows that a node had held one in vain.
			outlasted := send.ended.Sub(send.began) >= 2*time.Second
			if !slices.ContainsFunc(deaths, send.caughtBy) && !outlasted {
				assert.NoError(t, send.err, "%s at %v", s.client.name, send.began)
			}
		}
	}
}
