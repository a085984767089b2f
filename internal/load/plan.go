package load

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Workload names a kind of load.
type Workload string

// The workloads. [Workload.About] says what each does.
const (
	Send          Workload = "send"
	Serial        Workload = "serial"
	Batch         Workload = "batch"
	Timers        Workload = "timers"
	Levels        Workload = "levels"
	Latency       Workload = "latency"
	Lateness      Workload = "lateness"
	TimerLateness Workload = "timer-lateness"
	BusyLateness  Workload = "busy-lateness"
)

// Workloads lists them all, in the order in which they are best run.
var Workloads = []Workload{Send, Serial, Batch, Timers, Levels, Latency, Lateness, TimerLateness, BusyLateness}

var about = map[Workload]string{
	Send:          "send at full rate, then consume that backlog",
	Serial:        "send one message at a time",
	Batch:         fmt.Sprintf("send batches of %d messages of %d bytes, %d in flight", batchMessages, BatchBodyBytes, batchesInFlight),
	Timers:        "send timers at full rate, all due at one instant, then time their release",
	Levels:        "send at full rate with a delay level, then time the release",
	Latency:       "send at a fixed rate, while a consumer reads",
	Lateness:      "send at a fixed rate with delay level 1, while a consumer reads",
	TimerLateness: "the same with timers of one second",
	BusyLateness:  "as lateness, at 70% of the rate that send reaches",
}

// About describes w in a line.
func (w Workload) About() string { return about[w] }

// ParseWorkloads checks names, and returns [Workloads] if there are none.
func ParseWorkloads(names []string) ([]Workload, error) {
	if len(names) == 0 {
		return Workloads, nil
	}
	chosen := make([]Workload, len(names))
	for i, name := range names {
		chosen[i] = Workload(name)
		if !slices.Contains(Workloads, chosen[i]) {
			return nil, fmt.Errorf("%.40q is not a workload; choose among %s", name, strings.Trim(fmt.Sprint(Workloads), "[]"))
		}
	}
	return chosen, nil
}

// BatchBodyBytes is the size of each message of [Batch].
const BatchBodyBytes = 256

const (
	batchMessages   = 128
	batchesInFlight = 16

	busyShare = 0.7

	maxBodyBytes     = 4 << 20
	maxInFlight      = 1 << 16
	maxInFlightBytes = 256 << 20
	maxTopics        = 10_000
	maxRate          = 10_000_000

	// MaxDuration bounds the memory of a run, which keeps every latency.
	MaxDuration = 30 * time.Minute
)

// Plan holds the settings of the workloads.
type Plan struct {
	Duration  time.Duration // how long a workload sends
	Messages  int64         // if positive, it stops early after so many
	BodyBytes int
	InFlight  int // of the workloads that send at full rate
	Rate      int // messages a second, of the workloads that send at a fixed rate
	Topics    int
	Keep      bool // leave the topics on the broker
	ReadAfter bool // in [Latency], consume only when all has been sent

	// WaitLimit is how long the broker may make no progress before the messages
	// that it still owes count as missing.
	WaitLimit time.Duration

	// Freeze, if set, stops the broker's processes until the given time. [Levels]
	// uses it to have all its messages due at once.
	Freeze func(until time.Time) error

	// Progress, if set, is called about once a second.
	Progress func(Progress)
}

// Progress is how far a workload has come.
type Progress struct {
	Workload                         Workload
	Elapsed                          time.Duration
	Acknowledged, Released, Received int64
}

// DefaultPlan returns the settings that the published figures use.
func DefaultPlan() Plan {
	return Plan{Duration: 3 * time.Second, BodyBytes: 1024, InFlight: 256, Rate: 500, Topics: 1, WaitLimit: 30 * time.Second}
}

// Check says what is wrong with p, if anything.
func (p Plan) Check() error {
	for _, limit := range []struct {
		what               string
		value, least, most int
	}{
		{"the size of a body", p.BodyBytes, stampBytes, maxBodyBytes},
		{"the number of sends in flight", p.InFlight, 1, maxInFlight},
		{"the number of bytes in flight", p.InFlight * p.BodyBytes, 1, maxInFlightBytes},
		{"the rate", p.Rate, 1, maxRate},
		{"the number of topics", p.Topics, 1, maxTopics},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return fmt.Errorf("%s is %d; it must be from %d to %d", limit.what, limit.value, limit.least, limit.most)
		}
	}
	if p.Duration <= 0 || p.Duration > MaxDuration {
		return fmt.Errorf("the duration is %s; it must be above 0 and at most %s", p.Duration, MaxDuration)
	}
	return nil
}
