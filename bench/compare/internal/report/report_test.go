package report

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/bench/compare/internal/host"
	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/load"
)

// runs makes a record with one round for each result.
func runs(results ...load.Result) *record.System {
	r := &record.System{Disk: host.Disk{BytesPerSecond: 300 * 1024 * 1000}}
	for _, result := range results {
		r.Rounds = append(r.Rounds, record.Round{Results: []load.Result{result}})
	}
	return r
}

func sent(rate float64) load.Result { return load.Result{Workload: load.Send, SendRate: rate} }

func late(p50 float64) load.Result {
	return load.Result{Workload: load.Lateness, Lateness: load.Percentiles{P50: p50}}
}

func TestTargetsAreJudgedByPairsWithTheBestPeer(t *testing.T) {
	lossy := sent(900_000)
	lossy.Missing = 1
	drained := func(w load.Workload, rate float64) load.Result { return load.Result{Workload: w, DrainRate: rate} }
	ours := runs(sent(30_000), sent(10_000), sent(20_000), lossy, late(5), drained(load.Timers, 90_000))
	beside := func(results ...load.Result) *record.System {
		r := runs(results...)
		r.Paired = ours.Rounds
		return r
	}
	var none load.Result
	r := New(record.All{Systems: map[system.Name]*record.System{
		system.Tminus:        ours,
		system.RocketMQ:      beside(sent(5000), none, none, none, late(60), drained(load.Timers, 2000)),
		system.RocketMQAsync: beside(none, none, sent(8000), none, late(70), drained(load.Levels, 5000)),
		system.NATSFsync:     beside(sent(16_000), sent(5000), sent(25_000), sent(16_000), late(130), none),
	}})
	for _, row := range []string{
		"| Sends, 256 in flight | RocketMQ, async delivery | 2.50 | 1 | at least 3 | **missed** |",
		"| Sends, 256 in flight | NATS, fsync | 1.88 (0.80–2.00) | 3 | at least 1 | met |", // the medians' ratio is 1.25
		"| RocketMQ, async delivery: Draining a level | 18.0 | 1 | at least 20 | **missed** |",
		"| Lateness at 500/s, p50 | RocketMQ | 0.08 | 1 | at most 0.1 | met |",
		"| Sends, 256 in flight, messages/s | 20,000 (10,000–30,000) | 5,000 | 8,000 | 16,000 (5,000–25,000) |",
		"| Sends, 256 in flight | 20.0% | 5.0% | 8.0% | 16.0% |",
		"| tminus | 0 | 0 | 1 | 0 | 0 | 0 |",
	} {
		assert.Contains(t, r.Text, row)
	}
	assert.NotContains(t, r.Text, "One send at a time")

	var drawn struct {
		Labels []string `xml:"g>text"`
	}
	require.NoError(t, xml.Unmarshal([]byte(r.Chart), &drawn))
	assert.Subset(t, drawn.Labels, []string{"20,000", "90,000", "NATS, fsync"})
}

func TestAStallShowsBesideItsCause(t *testing.T) {
	start := time.Now()
	span := func(from, until time.Duration) []record.Span {
		return []record.Span{{From: start.Add(from * time.Millisecond), Until: start.Add(until * time.Millisecond)}}
	}
	text := New(record.All{Steady: &record.Steady{
		Result:    load.Result{Start: start, Latency: load.Percentiles{WorstBySecond: []float64{3, 400, 200, 4, 9, 5}}},
		Snapshots: span(1200, 1900), Retention: span(4100, 4300),
	}}).Text
	assert.Contains(t, text, "after it | 2 | 300 (200–400) |")
	assert.Contains(t, text, "| retention | 1 | 9.00 |")
	assert.Contains(t, text, "| neither | 3 | 4.00 (3.00–5.00) |")
}

func TestPublishReplacesOnlyTheFigures(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	require.NoError(t, os.WriteFile(path, []byte("method\n"+beginMark+"old\n"+endMark+"limits\n"), 0o600))
	require.NoError(t, Report{Text: "new\n", Chart: "<svg/>"}.Publish(path))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "method\n"+beginMark+"\nnew\n"+endMark+"limits\n", string(text))
	assert.FileExists(t, filepath.Join(filepath.Dir(path), chartFile))

	require.NoError(t, os.WriteFile(path, []byte("no marks"), 0o600))
	assert.ErrorContains(t, Report{}.Publish(path), "no place for figures")
}

func TestNumbersHaveThreeDigits(t *testing.T) {
	var written []string
	for _, x := range []float64{0, 0.417, 9.996, 12.34, 999.6, 1_234_567, -1500} {
		written = append(written, number(x))
	}
	assert.Equal(t, "0 0.42 10.0 12.3 1,000 1,230,000 -1,500", strings.Join(written, " "))
}
