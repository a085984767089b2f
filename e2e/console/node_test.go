package console

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
	"github.com/tminusmq/tminus/internal/rig"
)

// TestHTTPPort shares one cluster. Each part has topics and groups of its own.
func TestHTTPPort(t *testing.T) {
	// A retry takes level 3, so it stays pending until a test moves it.
	s := newScene(t, "messageDelayLevel=1s 30m 1h")
	t.Run("metrics", s.testMetrics)
	t.Run("shipped files name only what is served", s.testNamedMetrics)
	t.Run("promtool finds no fault in the metrics", s.testMetricsLint)
	t.Run("cancel and move", s.testAmend)
	t.Run("pages of pending messages", s.testPendingPages)
	t.Run("content", s.testContent)
	t.Run("dead letters in bulk", s.testLettersInBulk)
	t.Run("bad requests", s.testBadRequests)
	t.Run("other sites", s.testOtherSites)
	t.Run("documented routes", s.testDocumentedRoutes)
	t.Run("browser", s.testBrowser)
	t.Run("pages of a search", s.testSearchPages)
	t.Run("no quorum", s.testNoQuorum)
}

// The leader is the one that is left, as it has the most to take back.
func (s scene) testNoQuorum(t *testing.T) {
	leader, err := s.cluster.Leader(t.Context())
	require.NoError(t, err)
	s.node = leader
	says := func(path string, status int, text string) {
		t.Helper()
		eventually(t, func(c *assert.CollectT) {
			r := s.get(c, path)
			assert.Equal(c, status, r.status)
			assert.Equal(c, text+"\n", r.body)
		})
	}
	says("/readyz", http.StatusOK, "ready")
	says("/healthz", http.StatusOK, "running")

	// Timers that are twice as far off each time: one falls due soon after the kill, however slow that is.
	for delay := time.Second; delay < time.Minute; delay *= 2 {
		s.send(t, "outage", "falls due", client.After(delay))
	}
	var watching *browser.Page
	if s.browser != nil {
		watching = s.open(t, "/topics")
		watching.See("outage")
	}
	rig.Kill(s.cluster.Others(leader)...)
	if watching != nil {
		watching.See("No leader is serving.", "Out of date: this is from", "s ago. Needs a leader.", "outage")
	}
	says("/readyz", http.StatusServiceUnavailable, "no leader is serving")
	says("/healthz", http.StatusOK, "running, but no leader is serving")

	t.Run("meanwhile", func(t *testing.T) {
		t.Run("the API says so", func(t *testing.T) {
			t.Parallel()
			s.post(t, "/api/topics/outage/cancel", `{"key": "any"}`).failed(t, http.StatusServiceUnavailable, "unavailable", "no leader is serving")
		})
		t.Run("the metrics say so", func(t *testing.T) {
			t.Parallel()
			s.testMetricsWithoutQuorum(t)
		})
		t.Run("the console says so", func(t *testing.T) {
			t.Parallel()
			page := s.open(t, "/")
			page.See("No leader is serving.", "1 of 3 can be reached.", "Unreachable", "Needs a leader")
		})
	})

	require.NoError(t, s.cluster.Others(leader)[0].Start())
	says("/readyz", http.StatusOK, "ready")
	t.Run("the console tells of lost nodes", func(t *testing.T) {
		page := s.open(t, "/topics")
		page.See("1 of 3 nodes down", "outage")

		// A node that hangs closes no connection, and the page's calls would time out only after 15 s.
		require.NoError(t, leader.Pause())
		page.See("This node does not answer.", "outage")
		assert.Regexp(t, `What is shown is from \d s ago`, page.Text())
		page.Await("document.querySelector('main > .stale')")
		require.NoError(t, leader.Resume())
		page.Await("!document.querySelector('main > .stale')")

		leader.Kill()
		page.See("This node does not answer.", "outage")
	})
}
