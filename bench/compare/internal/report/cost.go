package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/bench/compare/internal/record"
)

// trimTime is how long after a snapshot the Raft log counts as being trimmed.
const trimTime = 500 * time.Millisecond

func writeGrowth(p *page, g *record.Growth) {
	if len(g.Stages) == 0 {
		return
	}
	p.heading("Cost as the data grows")
	p.setting(g.Setting)
	p.paragraph("Each probe sends %s messages a second.", number(g.Stages[0].Probe.OfferedRate))
	var rows [][]string
	for _, s := range g.Stages {
		rows = append(rows, []string{
			count(s.StoredBytes >> 20), count(int64(s.Topics)), number(s.Probe.Latency.P50), number(s.Probe.Latency.P99),
			count(s.Probe.Failed), durations(s.Snapshots).String(), number(s.RestartSeconds), number(largest(s.Memory).OwnMiB),
		})
	}
	p.table([]string{"Stored before, MiB", "Topics probed", "Send p50, ms", "Send p99, ms", "Failed sends", "Snapshot, ms", "Restart, s", "Largest node, MiB"}, rows)
}

func durations(spans []record.Span) (millis spread) {
	for _, s := range spans {
		millis = append(millis, s.Until.Sub(s.From).Seconds()*1000)
	}
	slices.Sort(millis)
	return millis
}

// writeSteady sorts the seconds of the run by what the nodes were doing, so that
// a stall would show as a difference between the rows.
func writeSteady(p *page, s *record.Steady) {
	r := s.Result
	p.heading("A long run")
	p.setting(s.Setting)
	p.paragraph("For %d s, %s delayed messages a second were sent and consumed. The nodes took %d snapshots, of %s ms. "+
		"A node held at most %s MiB of messages, and %s MiB of memory.",
		len(r.Latency.WorstBySecond), number(r.OfferedRate), len(s.Snapshots), durations(s.Snapshots),
		count(s.PeakStoredBytes>>20), number(largest(s.Memory).OwnMiB))
	p.paragraph("Over the whole run, p99 was %s ms for a send and %s ms for lateness. "+
		"The table takes the worst of each second, and gives the median and the range of those.", number(r.Latency.P99), number(r.Lateness.P99))

	touches := func(spans []record.Span, tail time.Duration) func(int) bool {
		return func(second int) bool {
			from := r.Start.Add(time.Duration(second) * time.Second)
			return slices.ContainsFunc(spans, func(s record.Span) bool {
				return s.From.Before(from.Add(time.Second)) && s.Until.Add(tail).After(from)
			})
		}
	}
	snapshot, retention := touches(s.Snapshots, trimTime), touches(s.Retention, 0)
	var rows [][]string
	for _, kind := range []struct {
		title string
		has   func(second int) bool
	}{
		{"a snapshot, or the trimming of the Raft log after it", snapshot},
		{"retention", retention},
		{"neither", func(second int) bool { return !snapshot(second) && !retention(second) }},
	} {
		sends := pick(r.Latency.WorstBySecond, kind.has)
		rows = append(rows, []string{kind.title, fmt.Sprint(len(sends)), sends.String(), pick(r.Lateness.WorstBySecond, kind.has).String()})
	}
	p.table([]string{"Seconds with", "Count", "Worst send, ms", "Worst lateness, ms"}, rows)
	p.table(tallyHeader, [][]string{tallyCells(r.Tally)})
}

// pick returns the values of the chosen seconds, but for those with no message.
func pick(bySecond []float64, chosen func(second int) bool) (values spread) {
	for second, worst := range bySecond {
		if worst != 0 && chosen(second) {
			values = append(values, worst)
		}
	}
	slices.Sort(values)
	return values
}
