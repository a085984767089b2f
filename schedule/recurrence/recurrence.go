// Package recurrence works out the times of a recurring schedule, in Unix milliseconds.
//
// Only the leader uses it, and puts the results in its entries. So replicas agree
// whatever zone data they have.
//
// When clocks change, an expression that names its hours fires once for each local
// time: the first time that it comes, or at the jump if it never does. One that
// fires in every hour goes by the clock as it is, and so keeps its rhythm.
package recurrence

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/tminusmq/tminus/fsm/command"
)

const (
	minInterval = time.Second

	// maxSetback is more than any zone's clocks go back by.
	maxSetback = 3 * time.Hour
)

// Rule is a timing that has been parsed. It knows nothing of the count.
type Rule struct {
	timing command.Timing
	spec   *cron.SpecSchedule // nil for an interval
	zone   *time.Location
}

// Parse returns a timing's rule, or says what is wrong with it.
func Parse(t command.Timing) (rule Rule, err error) {
	rule.timing = t
	switch {
	case (t.Every == 0) == (t.Cron == ""):
		return rule, errors.New("give either an interval or a cron expression")
	case t.Cron == "" && t.Zone != "":
		return rule, errors.New("an interval has no zone; for a local time of day, use a cron expression")
	case t.Cron == "" && (t.Every < minInterval || t.Every > command.MaxDelay || t.Every%time.Millisecond != 0):
		return rule, fmt.Errorf("the interval is %s; it must be from %s to ten years, in whole milliseconds", t.Every, minInterval)
	case t.Cron == "":
		return rule, nil
	}
	if rule.spec, err = parseCron(t.Cron); err != nil {
		return rule, fmt.Errorf("the cron expression %.80q: %w", t.Cron, err)
	}
	rule.zone, err = loadZone(t.Zone)
	return rule, err
}

// After returns the first occurrence after a time, or 0 if there is none.
func (r Rule) After(millis int64) (next int64) {
	millis = max(millis, r.timing.Start-1)
	if r.spec == nil {
		next = r.intervalAfter(millis)
	} else if t := r.cronAfter(time.UnixMilli(millis).UTC()); !t.IsZero() {
		next = t.UnixMilli()
	}
	if r.timing.End != 0 && next > r.timing.End {
		return 0
	}
	return next
}

// intervalAfter counts from a fixed origin, so lateness never adds up.
func (r Rule) intervalAfter(millis int64) int64 {
	origin, every := cmp.Or(r.timing.Start, r.timing.Created), r.timing.Every.Milliseconds()
	if millis < origin {
		return origin
	}
	return origin + ((millis-origin)/every+1)*every
}

func (r Rule) cronAfter(t time.Time) time.Time {
	hourly, offset := r.spec.Hour&allHours == allHours, offsetAt(t, r.zone)
	if hourly { // local times that have passed may be about to come again
		offset = min(offset, offsetAt(t.Add(maxSetback), r.zone))
	}
	var repeat time.Time // the earliest of those
	for wall := r.spec.Next(t.Add(offset)); !wall.IsZero(); wall = r.spec.Next(wall) {
		first, last, shown := instantsOf(wall, r.zone)
		switch {
		case hourly && !shown:
		case first.After(t) && !repeat.IsZero() && repeat.Before(first):
			return repeat
		case first.After(t):
			return first
		case hourly && repeat.IsZero() && last.After(t):
			repeat = last
		}
		if wall.Year() > t.Year()+searchYears {
			break
		}
	}
	return repeat
}
