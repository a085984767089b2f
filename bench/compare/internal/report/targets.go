package report

import (
	"fmt"

	"github.com/tminusmq/tminus/bench/compare/internal/system"
)

// target is a ratio that tminus aims for: its median over the best median that
// any of the rivals reaches in any of their figures.
type target struct {
	ours   figure
	rivals []system.Name
	theirs []figure // by default, ours
	ratio  float64  // the least for a rate, and otherwise the most
}

var (
	rocketMQs = []system.Name{system.RocketMQ, system.RocketMQAsync}
	natses    = []system.Name{system.NATS, system.NATSFsync}
	peers     = []system.Name{system.RocketMQ, system.RocketMQAsync, system.NATS, system.NATSFsync}
)

var targets = []target{
	{ours: sends, rivals: rocketMQs, ratio: 3},
	{ours: sends, rivals: []system.Name{system.NATSFsync}, ratio: 1},
	{ours: serial, rivals: []system.Name{system.NATSFsync}, ratio: 1.25},
	{ours: timerDrain, rivals: rocketMQs, theirs: []figure{timerDrain, levelDrain}, ratio: 20},
	{ours: timerDrain, rivals: natses, ratio: 4},
	{ours: lateP50, rivals: peers, ratio: 0.1},
	{ours: lateP99, rivals: peers, ratio: 0.2},
	{ours: nodeMemory, rivals: rocketMQs, theirs: []figure{leaderMemory}, ratio: 0.5},
}

// judge returns the target's row, or nil if a side has not been measured.
func (c comparison) judge(t target) []string {
	if t.theirs == nil {
		t.theirs = []figure{t.ours}
	}
	higher := t.ours.higherIsBetter()
	var best float64
	var holder string
	for _, name := range t.rivals {
		for _, f := range t.theirs {
			values := f.of(c.records[name])
			if len(values) > 0 && (holder == "" || values.median() > best == higher) {
				best, holder = values.median(), c.label(name)
				if f.title != t.ours.title {
					holder += ": " + f.title
				}
			}
		}
	}
	ours := t.ours.of(c.records[system.Tminus])
	if holder == "" || len(ours) == 0 {
		return nil
	}
	ratio := ours.median() / best
	bound, met := "at most", ratio <= t.ratio
	if higher {
		bound, met = "at least", ratio >= t.ratio
	}
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	return []string{
		t.ours.title + ", " + t.ours.unit, number(ours.median()), fmt.Sprintf("%s (%s)", number(best), holder),
		number(ratio), fmt.Sprintf("%s %g", bound, t.ratio), verdict,
	}
}
