// Package clock keeps the time that a leader stamps on the log.
//
// That time is the last reading of the wall clock that a majority of voters
// agreed with, plus the machine's uptime since. A wall clock that is stepped
// therefore moves nothing, unless a majority's is. Even then a long step forward
// is ignored, since it would release messages early and cannot be taken back.
package clock

import (
	"errors"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	// Tolerance is how far apart two clocks may be and still agree. It bounds how
	// early, by true time, a change of leader can make a message.
	Tolerance = 500 * time.Millisecond

	// MaxStep is the longest step forward that is followed without an operator.
	MaxStep = 5 * time.Minute
)

// Reading is a node's wall clock at one instant.
type Reading struct {
	Wall time.Time
	At   time.Time // the same instant on the monotonic clock
}

// Read reads a wall clock.
func Read(wall func() time.Time) (r Reading) {
	r.Wall, r.At = readWithInstant(wall)
	return r
}

// readWithInstant reads another clock together with the monotonic one. A pause between the two
// would shift the agreed time by its length, and so let messages go early. So the quickest of a few tries counts.
func readWithInstant[T time.Time | time.Duration](read func() T) (value T, instant time.Time) {
	shortest := time.Duration(math.MaxInt64)
	for range 3 {
		before, tried, after := time.Now(), read(), time.Now()
		if took := after.Sub(before); took < shortest {
			value, instant, shortest = tried, after, took
		}
	}
	return value, instant
}

func (r Reading) at(instant time.Time) time.Time { return r.Wall.Round(0).Add(instant.Sub(r.At)) }

// Sample is what a peer said of its clocks, at some instant between two of ours.
type Sample struct {
	Wall            time.Time
	Agreed          time.Time // its Clock.Now; zero if it has none
	Asked, Answered time.Time
}

// agrees also accepts the peer's agreed time, so that a node can restart while
// its only running peer has a stepped wall clock.
func (s Sample) agrees(own Reading) bool {
	earliest, latest := own.at(s.Answered).Add(-Tolerance), own.at(s.Asked).Add(Tolerance)
	within := func(t time.Time) bool { return !t.Before(earliest) && !t.After(latest) }
	return within(s.Wall) || within(s.Agreed)
}

// Round is what a node has learned of the voters' clocks in one round of probes.
type Round struct {
	Own     Reading
	Peers   []Sample
	Quorum  int       // of the voters, this node included
	LogTime time.Time // of this node's replica
}

// Clock is one node's agreed time. It is safe for concurrent use.
type Clock struct {
	uptime func() time.Duration

	mu       sync.Mutex
	anchor   time.Time // zero until a majority has agreed
	anchorAt time.Duration
	drift    time.Duration   // of the wall clock from the agreed time
	ahead    []time.Duration // the steps of the voters' clocks, while a majority has made one; ascending
	quorum   int
}

// New returns a clock that has no time yet. uptime is as [Uptime].
func New(uptime func() time.Duration) *Clock { return &Clock{uptime: uptime} }

// Resume has the clock go on from a time that it kept before a restart.
func (c *Clock) Resume(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set(now, c.uptime())
}

func (c *Clock) set(now time.Time, uptime time.Duration) { c.anchor, c.anchorAt = now.Round(0), uptime }

func (c *Clock) now() time.Time {
	if c.anchor.IsZero() {
		return time.Time{}
	}
	return c.anchor.Add(c.uptime() - c.anchorAt)
}

// Check compares this node's wall clock with the other voters'. It is adopted if
// a quorum agrees with it, unless that would be a long step forward.
func (c *Clock) Check(r Round) {
	c.mu.Lock()
	defer c.mu.Unlock()
	uptime, instant := readWithInstant(c.uptime)
	wall := r.Own.at(instant)
	if c.anchor.IsZero() {
		c.inherit(wall, r.Peers, instant, uptime)
	}

	guarded := !c.anchor.IsZero() && !c.isLeftBehind(r)
	if !guarded {
		c.ahead = nil
	} else if len(r.Peers)+1 >= r.Quorum { // fewer can neither show a step nor end one
		c.ahead, c.quorum = c.stepsOf(wall, r, instant), r.Quorum
	}
	agreeing := 1
	for _, s := range r.Peers {
		if s.agrees(r.Own) {
			agreeing++
		}
	}
	if agreeing >= r.Quorum && (!guarded || wall.Sub(c.now()) <= MaxStep) {
		c.set(wall, uptime)
	}
	c.drift = wall.Sub(c.now())
}

// inherit takes over the time of a peer that was running before the wall clock
// got far ahead. To this node, which was not, it would look like a long downtime.
func (c *Clock) inherit(wall time.Time, peers []Sample, instant time.Time, uptime time.Duration) {
	for _, s := range peers {
		if !s.Agreed.IsZero() && wall.Sub(s.Agreed) > MaxStep {
			c.set(s.Agreed.Add(instant.Sub(s.Answered)), uptime)
		}
	}
}

// isLeftBehind reports whether the cluster has moved on without this node: an
// operator has accepted a step, or this machine was frozen.
func (c *Clock) isLeftBehind(r Round) bool {
	isAhead := func(t time.Time) bool { return t.Sub(c.now()) > MaxStep/2 }
	peersAhead := 0
	for _, s := range r.Peers {
		if isAhead(s.Agreed) {
			peersAhead++
		}
	}
	return isAhead(r.LogTime) || peersAhead > 0 && peersAhead+1 >= r.Quorum
}

// stepsOf returns how far ahead those wall clocks are that have made a long step,
// if they are a quorum.
func (c *Clock) stepsOf(wall time.Time, r Round, instant time.Time) []time.Duration {
	steps := []time.Duration{wall.Sub(c.now())}
	for _, s := range r.Peers {
		steps = append(steps, s.Wall.Add(instant.Sub(s.Answered)).Sub(c.now()))
	}
	steps = slices.DeleteFunc(steps, func(step time.Duration) bool { return step <= MaxStep })
	if len(steps) < r.Quorum {
		return nil
	}
	slices.Sort(steps)
	return steps
}

// Now returns the agreed time, or the zero time if there has been none.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now()
}

// Trusted reports whether the agreed time is fit to stamp: at the last check the
// wall clock matched it, or a majority of them were known to be wrong.
func (c *Clock) Trusted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.anchor.IsZero() && (c.drift.Abs() <= Tolerance || c.ahead != nil && c.drift > MaxStep)
}

// Step returns the step of a majority's clocks that is being ignored, and how far
// this node's own is ahead. Both are 0 if there is none.
func (c *Clock) Step() (majority, own time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ahead == nil {
		return 0, 0
	}
	return c.ahead[len(c.ahead)-c.quorum], c.drift
}

// ErrDisagree refuses to accept a step that the voters' clocks do not agree on.
var ErrDisagree = errors.New("no majority of the clocks agrees on the new time; put them right first")

// Accept makes the step that is being ignored, if there is one. The other nodes
// follow once an entry has been stamped with the new time.
func (c *Clock) Accept() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ahead == nil {
		return nil
	}
	for i, step := range c.ahead[:len(c.ahead)-c.quorum+1] {
		if c.ahead[i+c.quorum-1]-step <= Tolerance {
			c.anchor = c.anchor.Add(step)
			c.ahead, c.drift = nil, c.drift-step
			return nil
		}
	}
	return ErrDisagree
}
