package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const docs, deploy = "../../docs/", "../../deploy/"

func readDoc(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

// series has the value of each series, spelled as /metrics does.
type series map[string]float64

// scrape returns the sum of each series over some nodes.
func scrape(t require.TestingT, nodes ...*rig.Node) series {
	all := series{}
	for _, n := range nodes {
		r := ask(t, http.MethodGet, n.URL("/metrics"), "")
		require.Equal(t, http.StatusOK, r.status, r.body)
		for line := range strings.Lines(r.body) {
			space := strings.LastIndex(line, " ")
			if !strings.HasPrefix(line, "#") {
				value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
				require.NoError(t, err)
				all[line[:space]] += value
			}
		}
	}
	return all
}

func (s series) has(t assert.TestingT, wanted series) {
	got := series{}
	for name := range wanted {
		if value, served := s[name]; served {
			got[name] = value
		}
	}
	assert.Equal(t, wanted, got)
}

// This must be the first to send anything, since it expects exact totals.
func (s scene) testMetrics(t *testing.T) {
	const topic = "metered"
	require.NoError(t, s.client.CreateTopic(t.Context(), topic, 1))
	s.abandon(t, topic, "stopped")
	s.consume(t, topic, "failing", func(m *client.Message) error {
		if string(m.Body) != "fails" {
			return nil
		} else if m.Retries > 0 {
			return client.ErrGiveUp
		}
		return errors.New("not now")
	})
	s.send(t, topic, "fails", client.Keys("failure"))
	s.send(t, topic, "level", client.Level(1))
	s.send(t, topic, "timer", client.After(100*time.Millisecond))
	s.send(t, topic, "timer", client.After(100*time.Millisecond))
	s.send(t, topic, "waits", client.Level(2))
	_, err := s.client.Cancel(t.Context(), topic, client.ByID(s.send(t, topic, "cancelled", client.Level(2)).ID))
	require.NoError(t, err)
	eventually(t, func(c *assert.CollectT) {
		_, err := s.client.Move(t.Context(), transport.RetryPrefix+"failing", client.ByKey("failure"), client.After(0))
		assert.NoError(c, err)
	})
	require.NoError(t, s.client.SwitchGroup(t.Context(), "stopped", false))

	eventually(t, func(c *assert.CollectT) {
		all := scrape(c, s.cluster.Nodes...)
		all.has(c, series{
			`tminus_ready`:                             3,
			`tminus_raft_state{state="leader"}`:        1,
			`tminus_delay_pending_messages{level="2"}`: 3, // on each node
			`tminus_delay_offset{level="1"}`:           3,
			`tminus_delay_overdue_seconds{level="2"}`:  0,

			`tminus_delay_delivered_total{level="1"}`:     1,
			`tminus_delay_delivered_total{level="timer"}`: 3, // the retry was moved
			`tminus_delay_cancelled_total{level="2"}`:     1,

			`tminus_group_lag_messages{group="stopped",topic="metered"}`: 4,
			`tminus_group_lag_messages{group="failing",topic="metered"}`: 0,
			`tminus_group_lag_seconds{group="failing",topic="metered"}`:  0,
			`tminus_group_members{group="failing"}`:                      1,
			`tminus_group_retries_total{group="failing"}`:                1,
			`tminus_group_dead_letters_total{group="failing"}`:           1,
			`tminus_group_dead_letters_total{group="stopped"}`:           0,
			`tminus_group_disabled{group="stopped"}`:                     1,

			`tminus_delay_lateness_seconds_count{level="2"}`: 0,
			`tminus_queue_waiting_requests{kind="send"}`:     0,
			`tminus_queue_waiting_requests{kind="pull"}`:     0, // although some are held
		})
		assert.Positive(c, all[`tminus_group_lag_seconds{group="stopped",topic="metered"}`])
		assert.Positive(c, all[`tminus_disk_free_bytes`])
		// An election makes clients repeat themselves.
		assert.GreaterOrEqual(c, all[`tminus_request_duration_seconds_count{kind="send"}`], 8.0)
		assert.GreaterOrEqual(c, all[`tminus_messages_accepted_total`], 6.0)
		assert.GreaterOrEqual(c, all[`tminus_messages_pulled_total`], 5.0)
	})

	// Every replica releases a message, and one counts it. If that one loses its
	// office just then, none does, and the attempt is repeated.
	eventually(t, func(c *assert.CollectT) {
		const released = `tminus_delay_lateness_seconds_count{level="timer"}`
		before := scrape(c, s.cluster.Nodes...)
		receipt, err := s.client.Send(t.Context(), "timed", []byte("once"), client.After(10*time.Millisecond))
		require.NoError(c, err)
		require.EventuallyWithT(c, func(c *assert.CollectT) {
			_, err := s.client.Lookup(t.Context(), "timed", receipt.ID)
			assert.NoError(c, err)
		}, rig.WaitLimit, 20*time.Millisecond)
		_, err = s.cluster.WaitCaughtUp(t.Context())
		require.NoError(c, err)
		assert.Equal(c, before[released]+1, scrape(c, s.cluster.Nodes...)[released])
	})
}

func (s scene) testMetricsWithoutQuorum(t *testing.T) {
	const refusals = `tminus_request_failures_total{kind="send",reason="unavailable"}`
	before := scrape(t, s.node)
	before.has(t, series{`tminus_ready`: 0, `tminus_raft_state{state="leader"}`: 0})
	assert.Positive(t, before[`tminus_delay_pending_messages{level="2"}`])

	// One send after another waits for a leader, and is refused.
	var sender sync.WaitGroup
	t.Cleanup(sender.Wait)
	sender.Go(func() {
		for request := rig.SendRequest(remoting.QueueHeader{Topic: "outage"}, "held", 0, []byte("x")); t.Context().Err() == nil; {
			_, _ = rig.Call(t.Context(), s.node.Addr(), request) // the metrics tell how it went
		}
	})
	eventually(t, func(c *assert.CollectT) {
		now := scrape(c, s.node)
		now.has(c, series{`tminus_queue_waiting_requests{kind="send"}`: 1})
		assert.Greater(c, now[`tminus_queue_oldest_wait_seconds{kind="send"}`], 0.5)
		assert.Greater(c, now[refusals], before[refusals])
		assert.Positive(c, now[`tminus_delay_overdue_seconds{level="timer"}`])
	})
}

var metricName = regexp.MustCompile(`\b(tminus|process|go)_[a-z_]+`)

func (s scene) testNamedMetrics(t *testing.T) {
	histogramPart := regexp.MustCompile(`_(bucket|sum|count)$`)
	manual := metricName.FindAllString(readDoc(t, docs+"monitoring.md"), -1)
	// Only a paced topic has the series of one.
	require.NoError(t, s.client.CreateTopic(t.Context(), "paced", 1))
	require.NoError(t, s.client.PauseReleases(t.Context(), "paced"))
	var served []string
	eventually(t, func(c *assert.CollectT) {
		served = nil
		for line := range scrape(c, s.cluster.Nodes...) {
			name, _, _ := strings.Cut(line, "{")
			served = append(served, name, histogramPart.ReplaceAllString(name, ""))
		}
		assert.True(c, slices.Contains(served, "tminus_group_members"), "no node leads")
		assert.Contains(c, served, "tminus_topic_paused")
	})
	for _, file := range []string{docs + "monitoring.md", docs + "operations.md", docs + "migration.md", deploy + "monitoring/alerts.yml", deploy + "monitoring/dashboard.json"} {
		for _, name := range metricName.FindAllString(readDoc(t, file), -1) {
			assert.True(t, slices.Contains(served, name), "%s names %s, which is not served", file, name)
		}
	}
	for _, name := range served {
		if strings.HasPrefix(name, "tminus_") && !histogramPart.MatchString(name) {
			assert.True(t, slices.Contains(manual, name), "monitoring.md does not describe %s", name)
		}
	}
}

func promtool(t *testing.T, input string, args ...string) {
	cmd := exec.CommandContext(t.Context(), need(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func (s scene) testMetricsLint(t *testing.T) {
	for _, n := range s.cluster.Nodes {
		promtool(t, ask(t, http.MethodGet, n.URL("/metrics"), "").body, "check", "metrics")
	}
}

func TestAlertRules(t *testing.T) {
	cases := readDoc(t, deploy+"monitoring/alerts_test.yml")
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readDoc(t, deploy+"monitoring/alerts.yml"), -1)
	require.NotEmpty(t, alerts)
	for _, alert := range alerts {
		assert.True(t, strings.Contains(cases, "alertname: "+alert[1]+"\n"), "%s has no test", alert[1])
		assert.True(t, strings.Contains(readDoc(t, docs+"monitoring.md"), alert[1]), "%s is not in the manual", alert[1])
	}
	promtool(t, "", "test", "rules", deploy+"monitoring/alerts_test.yml")
}

// promtool checks queries only as rules, so each of the dashboard's becomes one.
func TestDashboardQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(readDoc(t, deploy+"monitoring/dashboard.json")), &dashboard))
	var rules []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, fmt.Sprintf("{record: query%d, expr: %q}", len(rules), strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")))
		}
	}
	require.NotEmpty(t, rules)
	file := filepath.Join(t.TempDir(), "queries.yml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "groups: [{name: dashboard, rules: [%s]}]", strings.Join(rules, ", ")), 0o600))
	promtool(t, "", "check", "rules", file)
}
