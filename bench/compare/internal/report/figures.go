package report

import (
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/bench/compare/internal/host"
	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/internal/load"
)

// nodes is how many copies of a message every system writes.
const nodes = 3

// figure is one number that a round can yield.
type figure struct {
	title, unit string
	read        func(record.Round) (value float64, ok bool)

	// writtenBytes is the size of the bodies of a rate that goes to the disk.
	writtenBytes int
}

const perSecond = "messages/s"

func (f figure) higherIsBetter() bool { return f.unit == perSecond }

// ofResult reads a figure from a workload's result. A run that lost messages, or
// did not measure what it meant to, yields none.
func ofResult(w load.Workload, get func(load.Result) float64) func(record.Round) (float64, bool) {
	return func(round record.Round) (float64, bool) {
		for _, r := range round.Results {
			if r.Workload == w && r.Missing == 0 && r.Damaged == 0 && r.Spoilt == "" {
				return get(r), get(r) != 0
			}
		}
		return 0, false
	}
}

func sendRate(title string, w load.Workload, bodyBytes int) figure {
	return figure{title, perSecond, ofResult(w, func(r load.Result) float64 { return r.SendRate }), bodyBytes}
}

func drainRate(title string, w load.Workload) figure {
	return figure{title, perSecond, ofResult(w, func(r load.Result) float64 { return r.DrainRate }), bodyBytes}
}

func millis(title string, w load.Workload, get func(load.Result) float64) figure {
	return figure{title: title, unit: "ms", read: ofResult(w, get)}
}

func latencyP50(r load.Result) float64  { return r.Latency.P50 }
func latencyP99(r load.Result) float64  { return r.Latency.P99 }
func latenessP50(r load.Result) float64 { return r.Lateness.P50 }
func latenessP99(r load.Result) float64 { return r.Lateness.P99 }

func mebibytes(title string, get func(record.Round) float64) figure {
	return figure{title: title, unit: "MiB", read: func(r record.Round) (float64, bool) { return get(r), get(r) != 0 }}
}

// largest returns the peaks of the nodes' memory.
func largest(memory []host.Memory) (most host.Memory) {
	for _, m := range memory[:min(nodes, len(memory))] {
		most = host.Memory{OwnMiB: max(most.OwnMiB, m.OwnMiB), ResidentMiB: max(most.ResidentMiB, m.ResidentMiB)}
	}
	return most
}

func ownMemory(r record.Round, process int) float64 {
	if process < 0 || process >= len(r.Memory) {
		return 0
	}
	return r.Memory[process].OwnMiB
}

var (
	bodyBytes = load.DefaultPlan().BodyBytes

	sends        = sendRate("Sends, 256 in flight", load.Send, bodyBytes)
	serial       = millis("One send at a time, p50", load.Serial, latencyP50)
	timerDrain   = drainRate("Draining timers", load.Timers)
	levelDrain   = drainRate("Draining a level", load.Levels)
	lateP50      = millis("Lateness at 500/s, p50", load.Lateness, latenessP50)
	lateP99      = millis("Lateness at 500/s, p99", load.Lateness, latenessP99)
	busyLateP99  = millis("Lateness at 70% of the top rate, p99", load.BusyLateness, latenessP99)
	consuming    = figure{title: "Consuming a backlog", unit: perSecond, read: ofResult(load.Send, func(r load.Result) float64 { return r.ConsumeRate })}
	nodeMemory   = mebibytes("Memory of the largest node", func(r record.Round) float64 { return largest(r.Memory).OwnMiB })
	leaderMemory = mebibytes("Memory of the leader", func(r record.Round) float64 {
		if r.Leader == nil {
			return 0
		}
		return ownMemory(r, *r.Leader)
	})
)

// figures are the rows of the main table.
var figures = []figure{
	sends,
	millis("Sends, 256 in flight, p99", load.Send, latencyP99),
	serial,
	millis("One send at a time, p99", load.Serial, latencyP99),
	millis("Sends at 500/s, p50", load.Latency, latencyP50),
	millis("Sends at 500/s, p99", load.Latency, latencyP99),
	sendRate("Batches of 256-byte messages", load.Batch, load.BatchBodyBytes),
	sendRate("Sending timers", load.Timers, bodyBytes),
	sendRate("Sending with a level", load.Levels, bodyBytes),
	timerDrain,
	levelDrain,
	consuming,
	lateP50,
	lateP99,
	millis("Lateness of timers at 500/s, p50", load.TimerLateness, latenessP50),
	millis("Lateness of timers at 500/s, p99", load.TimerLateness, latenessP99),
	{title: "70% of the top send rate", unit: perSecond, read: ofResult(load.BusyLateness, func(r load.Result) float64 { return r.OfferedRate })},
	millis("Lateness at 70% of the top rate, p50", load.BusyLateness, latenessP50),
	busyLateP99,
	nodeMemory,
	leaderMemory,
	mebibytes("Memory of the name server", func(r record.Round) float64 { return ownMemory(r, nodes) }),
	mebibytes("Largest node, with mapped files", func(r record.Round) float64 { return largest(r.Memory).ResidentMiB }),
}

// spread is the values of a figure in several runs, sorted.
type spread []float64

func (s spread) median() float64 { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }

func (s spread) String() string {
	switch len(s) {
	case 0:
		return "-"
	case 1:
		return number(s[0])
	default:
		return fmt.Sprintf("%s (%s–%s)", number(s.median()), number(s[0]), number(s[len(s)-1]))
	}
}

// of returns the figure's values in a record, which may be nil.
func (f figure) of(r *record.System) (values spread) {
	if r == nil {
		return nil
	}
	for _, round := range r.Rounds {
		if value, ok := f.read(round); ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// over returns tminus's figure over a rival's, for each round that has both. The record may be nil.
func (f figure) over(theirs figure, rival *record.System) (ratios spread) {
	if rival == nil {
		return nil
	}
	for i, paired := range rival.Paired {
		ours, hasOurs := f.read(paired)
		if other, hasOther := theirs.read(rival.Rounds[i]); hasOurs && hasOther {
			ratios = append(ratios, ours/other)
		}
	}
	slices.Sort(ratios)
	return ratios
}
