package report

import (
	"fmt"

	"github.com/tminusmq/tminus/bench/compare/internal/system"
)

// target is a ratio that tminus aims for, against whichever of the rivals has the best
// median in any of their figures.
type target struct {
	ours   figure
	rivals []system.Name
	theirs []figure // by default, ours
	ratio  float64  // the least for a rate, and otherwise the most
}

var (
	release   = []system.Name{system.Release}
	rocketMQs = []system.Name{system.RocketMQ, system.RocketMQAsync}
	natses    = []system.Name{system.NATS, system.NATSFsync}
	peers     = []system.Name{system.RocketMQ, system.RocketMQAsync, system.NATS, system.NATSFsync}
)

var targets = []target{
	{ours: sends, rivals: release, ratio: 1.7},
	{ours: sends, rivals: rocketMQs, ratio: 3},
	{ours: sends, rivals: []system.Name{system.NATSFsync}, ratio: 1},
	{ours: sends, rivals: []system.Name{system.NATS}, ratio: 1},
	{ours: serial, rivals: release, ratio: 0.65},
	{ours: serial, rivals: []system.Name{system.NATSFsync}, ratio: 1.25},
	{ours: timerDrain, rivals: release, ratio: 1.5},
	{ours: timerDrain, rivals: rocketMQs, theirs: []figure{timerDrain, levelDrain}, ratio: 20},
	{ours: timerDrain, rivals: natses, ratio: 4},
	{ours: consuming, rivals: natses, ratio: 1},
	{ours: lateP50, rivals: release, ratio: 0.7},
	{ours: lateP50, rivals: peers, ratio: 0.1},
	{ours: lateP99, rivals: peers, ratio: 0.2},
	{ours: busyLateP99, rivals: release, ratio: 0.25},
	{ours: nodeMemory, rivals: rocketMQs, theirs: []figure{leaderMemory}, ratio: 0.5},
}

// rival returns the system and the figure that a target is judged by, if any has been measured.
func (c comparison) rival(t target) (holder system.Name, theirs figure) {
	if t.theirs == nil {
		t.theirs = []figure{t.ours}
	}
	var best float64
	for _, name := range t.rivals {
		for _, f := range t.theirs {
			if values := f.of(c.records[name]); len(values) > 0 && (holder == "" || values.median() > best == t.ours.higherIsBetter()) {
				best, holder, theirs = values.median(), name, f
			}
		}
	}
	return holder, theirs
}

// judge returns the target's row, or nil if it has no pair of figures.
func (c comparison) judge(t target) []string {
	holder, theirs := c.rival(t)
	ratios := t.ours.over(theirs, c.records[holder])
	if len(ratios) == 0 {
		return nil
	}
	against := c.label(holder)
	if theirs.title != t.ours.title {
		against += ": " + theirs.title
	}
	bound, met := "at most", ratios.median() <= t.ratio
	if t.ours.higherIsBetter() {
		bound, met = "at least", ratios.median() >= t.ratio
	}
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	return []string{t.ours.title, against, ratios.String(), fmt.Sprint(len(ratios)), fmt.Sprintf("%s %g", bound, t.ratio), verdict}
}
