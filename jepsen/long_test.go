package jepsen

import (
	"flag"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tminusmq/tminus/internal/sandbox"
	"github.com/tminusmq/tminus/jepsen/internal/nemesis"
	"github.com/tminusmq/tminus/jepsen/internal/report"
	"github.com/tminusmq/tminus/jepsen/internal/trial"
)

var (
	duration = flag.Duration("duration", 0, "how long TestLongRun injects faults; without it, that test is skipped")
	seed     = flag.Uint64("seed", 1, "the seed of TestLongRun")
	nodes    = flag.Int("nodes", 0, "3 or 5; by default 3 for an odd seed and 5 for an even one")
	faults   = flag.String("faults", "", "rounds to repeat instead of the mixed schedule, such as wipe,clock-ahead+kill-all")
)

// TestLongRun kills the leader ten times, for the failover figure, and then
// plays mixed faults until its time is up.
func TestLongRun(t *testing.T) {
	if *duration <= 0 {
		t.Skip("run it with: make jepsen SEED=1 DURATION=10m")
	}
	plan := trial.Plan{Nodes: *nodes, Seed: *seed, Duration: *duration, Rounds: longSchedule(t)}
	if plan.Nodes == 0 {
		plan.Nodes = []int{5, 3}[*seed%2]
	}
	if plan.Nodes != 3 && plan.Nodes != 5 {
		t.Fatalf("-nodes is %d; use 3 or 5", plan.Nodes)
	}
	o := run(t, fmt.Sprint("seed", *seed), plan)
	if failover := report.MeasureFailover(o.history); len(failover.Sends) > 0 {
		t.Logf("median of %d failovers: sends %v, timers %v", len(failover.Sends),
			failover.Sends.Percentile(50).Round(time.Millisecond), failover.Timers.Percentile(50).Round(time.Millisecond))
	}
	t.Log("report:", o.page)
	o.requireNoViolation(t)
}

func longSchedule(t *testing.T) iter.Seq[nemesis.Round] {
	if *faults != "" {
		script(t, *seed, *faults) // refuses a bad one before anything starts
		return func(yield func(nemesis.Round) bool) {
			for lap := uint64(0); yieldAll(yield, slices.Values(script(t, *seed+lap<<32, *faults))); lap++ {
			}
		}
	}
	catalogue := nemesis.Catalogue()
	if obstacle := sandbox.Available(); obstacle != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(obstacle)
		}
		t.Log("leaving out network and disk faults:", obstacle)
		catalogue = slices.DeleteFunc(catalogue, (*nemesis.Fault).NeedsSandbox)
	}
	failovers := script(t, *seed, strings.Repeat("kill-leader ", 10))
	return func(yield func(nemesis.Round) bool) {
		_ = yieldAll(yield, slices.Values(failovers)) && yieldAll(yield, nemesis.Mixed(*seed, catalogue))
	}
}

func yieldAll(yield func(nemesis.Round) bool, rounds iter.Seq[nemesis.Round]) (more bool) {
	for round := range rounds {
		if !yield(round) {
			return false
		}
	}
	return true
}
