package ops

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
)

func TestARestoredClusterReleasesNothingUntilItIsResumed(t *testing.T) {
	t.Parallel()
	backup := filepath.Join(t.TempDir(), "backup")
	var due time.Time
	// The backup must be taken while they are pending, however busy the machine is.
	for delay := time.Second; !time.Now().Before(due); delay *= 2 {
		old := rig.Start(t, rig.Options{Nodes: 1})
		producer := connect(t, old)
		due = send(t, producer, "paid after the backup", client.After(delay), client.Keys("paid")).Due
		send(t, producer, "unpaid", client.At(due))
		send(t, producer, "far off", client.After(time.Hour))
		succeed(t, "backup", servers(old), backup)
		old.Kill()
	}
	time.Sleep(time.Until(due) + time.Millisecond)

	c := rig.Prepare(t, rig.Options{})
	output := succeed(t, "restore", "--data", c.Nodes[0].DataDir, backup)
	assert.Contains(t, output, "overdue messages: 2.")
	assert.Contains(t, output, "tminus resume")
	require.NoError(t, c.Start(t.Context()))
	require.NoError(t, leaderOf(t, c).Restart())
	for _, n := range c.Nodes {
		assert.True(t, awaitStatus(t, n, warns("overdue messages: 2. Cancel those that must not fire again, then run tminus resume")).ReleasesHeld)
	}
	require.Eventually(t, func() bool { return strings.Contains(c.Nodes[0].Log(), "overdue messages: 2.") }, rig.WaitLimit, 10*time.Millisecond)
	assert.Contains(t, c.Nodes[0].Metrics(), "tminus_releases_held 1")
	send(t, connect(t, c), "plain")
	awaitBodies(t, c, []string{"plain"})

	succeed(t, "pending", "cancel", servers(c), "--key", "paid", topic)
	succeed(t, "resume", servers(c))
	awaitBodies(t, c, []string{"plain", "unpaid"})
	assert.NotContains(t, succeed(t, "status", servers(c)), "held")
}
