package load

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/stats"
)

// Result is what one run of one workload measured. Rates are in messages a
// second, and what a workload does not measure is zero.
type Result struct {
	Workload  Workload  `json:"workload"`
	Start     time.Time `json:"start"`
	BodyBytes int       `json:"bodyBytes"`

	OfferedRate float64 `json:"offeredRate,omitempty"` // the fixed rate, if there is one
	SendRate    float64 `json:"sendRate"`              // of acknowledgements
	DrainRate   float64 `json:"drainRate,omitempty"`   // of due messages becoming visible; nobody consumes meanwhile
	ConsumeRate float64 `json:"consumeRate,omitempty"` // of reading the backlog

	// Latency runs until the acknowledgement: at a fixed rate from when the send
	// should have begun, and otherwise from when it did.
	Latency Percentiles `json:"latency"`
	// Lateness runs from the due time until a consumer has the message.
	Lateness Percentiles `json:"lateness,omitzero"`

	// Spoilt says why DrainRate is not the pure release rate, if it is not.
	Spoilt string `json:"spoilt,omitempty"`

	Tally
}

// String gives the main figures in a line.
func (r Result) String() string {
	line := fmt.Sprintf("%s: %.0f sends/s, p50 %.2f ms, p99 %.2f ms", r.Workload, r.SendRate, r.Latency.P50, r.Latency.P99)
	switch {
	case r.DrainRate > 0:
		line += fmt.Sprintf("; drains %.0f/s", r.DrainRate)
	case r.ConsumeRate > 0:
		line += fmt.Sprintf("; consumes %.0f/s", r.ConsumeRate)
	case r.Lateness.Max != 0:
		line += fmt.Sprintf("; late by p50 %.2f ms, p99 %.2f ms", r.Lateness.P50, r.Lateness.P99)
	}
	if r.Failed > 0 {
		line += fmt.Sprintf("; %d failed, the first with: %s", r.Failed, r.FirstFailure)
	}
	return line
}

// Tally is the outcome of the check.
type Tally struct {
	Acknowledged int64  `json:"acknowledged"`
	Failed       int64  `json:"failed"` // sends that were refused or not answered
	FirstFailure string `json:"firstFailure,omitempty"`
	Missing      int64  `json:"missing"`    // acknowledged, and never received
	Duplicates   int64  `json:"duplicates"` // copies beyond the first
	Damaged      int64  `json:"damaged"`    // received, and not a body that was sent
	Early        int64  `json:"early"`      // received before the due time
}

// ErrLost is wrapped by the error of a run whose messages did not all arrive.
var ErrLost = errors.New("not every acknowledged message arrived")

func (t Tally) err() error {
	if t.Missing > 0 || t.Damaged > 0 {
		return fmt.Errorf("%w: of %d, %d are missing, and %d bodies were damaged", ErrLost, t.Acknowledged, t.Missing, t.Damaged)
	}
	return nil
}

// Percentiles sum up times, in milliseconds.
type Percentiles struct {
	P50  float64 `json:"p50Millis"`
	P99  float64 `json:"p99Millis"`
	P999 float64 `json:"p999Millis"`
	Max  float64 `json:"maxMillis"`

	// WorstBySecond has the longest time that began in each second of the run.
	WorstBySecond []float64 `json:"worstMillisBySecond"`
}

// samples keeps every time that was measured, so percentiles are exact.
type samples struct {
	times []time.Duration
	worst []float64
}

// add notes a time that began so long after the start of the run.
func (s *samples) add(began, took time.Duration) {
	s.times = append(s.times, took)
	second := int(max(began, 0) / time.Second)
	for len(s.worst) <= second {
		s.worst = append(s.worst, 0)
	}
	s.worst[second] = max(s.worst[second], millis(took))
}

func (s *samples) percentiles() Percentiles {
	if len(s.times) == 0 {
		return Percentiles{}
	}
	sample := stats.Sorted(s.times)
	at := func(p float64) float64 { return millis(sample.Percentile(p)) }
	return Percentiles{P50: at(50), P99: at(99), P999: at(99.9), Max: at(100), WorstBySecond: slices.Clone(s.worst)}
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func perSecond(count int64, d time.Duration) float64 {
	return math.Round(float64(count) / max(d, time.Microsecond).Seconds())
}
