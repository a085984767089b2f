package core

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
)

// A due time is in Unix milliseconds. One that is too small for that is in the
// wrong unit, and would deliver its message at once. The bounds are fixed and not
// an age, so a delivered timer can be sent on however old it is.
const (
	minDueMillis  = 100_000_000_000 // in 1973; as seconds, in the year 5138
	minDueSeconds = 1_000_000_000   // in 2001
)

// delayOf reads what a message's properties ask for. A level comes before a
// duration, and a duration before a time: a delivered timer still has its time,
// and a consumer that sends it on with a new delay means that one.
func (c *call) delayOf(p record.Properties) (command.Delay, error) {
	level, err := wholeNumber(p, record.PropertyDelayLevel)
	if err != nil || level > 0 {
		return command.Delay{Level: int32(min(level, command.MaxLevels))}, err
	}
	after, err := c.durationOf(p, record.PropertyDelaySeconds, time.Second)
	if err != nil || after > 0 {
		return command.Delay{After: after}, err
	}
	after, err = c.durationOf(p, record.PropertyDelayMillis, time.Millisecond)
	if err != nil || after > 0 {
		return command.Delay{After: after}, err
	}
	due, err := c.dueMillisOf(p, record.PropertyDueMillis)
	if err != nil {
		return command.Delay{}, err
	}
	// If there are two times, one may be left from a delivery, and that has passed.
	start, err := c.dueMillisOf(p, record.PropertyStartMillis)
	return command.Delay{AtMillis: max(due, start)}, err
}

func (c *call) durationOf(p record.Properties, name string, unit time.Duration) (time.Duration, error) {
	count, err := wholeNumber(p, name)
	if err != nil {
		return 0, err
	}
	if err := c.checkDuration(count, unit); err != nil {
		return 0, illegalf("the property %s is %d, %v", name, count, err)
	}
	return time.Duration(count) * unit, nil
}

func (c *call) dueMillisOf(p record.Properties, name string) (int64, error) {
	millis, err := wholeNumber(p, name)
	if err != nil {
		return 0, err
	}
	if err := c.checkDueMillis(millis); err != nil {
		return 0, illegalf("the property %s is %d, %v", name, millis, err)
	}
	return millis, nil
}

// wholeNumber returns 0 for a property that is absent or negative.
func wholeNumber(p record.Properties, name string) (int64, error) {
	text, present := p.Lookup(name)
	if !present {
		return 0, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, illegalf("the property %s is %.40q, which is not a whole number", name, text)
	}
	return max(n, 0), nil
}

// delayOfMove holds a move's new time to the rules of a send.
func (c *call) delayOfMove(r AmendRequest) (command.Delay, error) {
	if err := c.checkDuration(r.AfterMillis, time.Millisecond); err != nil {
		return command.Delay{}, invalidf("the new delay is %d ms, %v", r.AfterMillis, err)
	}
	if err := c.checkDueMillis(r.AtMillis); err != nil {
		return command.Delay{}, invalidf("the new due time is %d, %v", r.AtMillis, err)
	}
	return command.Delay{After: time.Duration(max(r.AfterMillis, 0)) * time.Millisecond, AtMillis: r.AtMillis}, nil
}

func (c *call) maxDelay() time.Duration { return time.Duration(c.config.MaxDelaySeconds) * time.Second }

// checkDuration returns a clause that says what is wrong with a delay, if anything.
func (c *call) checkDuration(count int64, unit time.Duration) error {
	if count > int64(c.maxDelay()/unit) {
		return c.errTooFarOff()
	}
	return nil
}

// checkDueMillis returns a clause that says what is wrong with a due time, if anything.
func (c *call) checkDueMillis(millis int64) error {
	switch {
	case millis <= 0:
		return nil
	case millis < minDueSeconds:
		return errLooksLikeDuration
	case millis < minDueMillis:
		return fmt.Errorf("which looks like seconds; give the Unix time in milliseconds, %d", millis*1000)
	case millis > c.cluster.Now().Add(c.maxDelay()).UnixMilli():
		return c.errTooFarOff()
	}
	return nil
}

var errLooksLikeDuration = errors.New("which looks like a duration; give a Unix time in milliseconds, or ask for a delay")

func (c *call) errTooFarOff() error {
	if c.maxDelay() == command.MaxDelay {
		return errors.New("which is more than ten years from now, the most that timerMaxDelaySec allows")
	}
	return fmt.Errorf("which is more than %d s from now; ask for less, or raise timerMaxDelaySec", c.config.MaxDelaySeconds)
}
