package clock

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func newClock() *Clock {
	start := time.Now()
	return New(func() time.Duration { return time.Since(start) })
}

// check runs one round in which each clock is off from true time by so much.
func check(c *Clock, own time.Duration, peers ...time.Duration) {
	now := time.Now()
	var samples []Sample
	for _, off := range peers {
		samples = append(samples, Sample{Wall: now.Add(off), Asked: now, Answered: now})
	}
	c.Check(Round{Own: Reading{Wall: now.Add(own), At: now}, Peers: samples, Quorum: 2})
}

func TestOneSteppedClockMovesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClock()
		check(c, 0, 0, time.Hour)
		assert.True(t, c.Trusted(), "a peer's bad clock does not count against ours")

		for _, step := range []time.Duration{time.Hour, -time.Hour, Tolerance + time.Millisecond} {
			check(c, step, 0, 0)
			time.Sleep(time.Minute)
			assert.False(t, c.Trusted())
			assert.WithinDuration(t, time.Now(), c.Now(), 0)
		}
		check(c, 0)
		assert.True(t, c.Trusted(), "a clock that is put right is trusted, even with no peer to ask")
	})
}

func TestAPauseBetweenTwoReadingsMovesNothing(t *testing.T) {
	for paused := range 8 {
		synctest.Test(t, func(t *testing.T) {
			start, readings := time.Now(), 0
			now := func() time.Time { // with a pause before and after one of its calls
				if readings++; readings == paused {
					time.Sleep(time.Millisecond)
					defer time.Sleep(3 * time.Millisecond)
				}
				return time.Now()
			}
			c := New(func() time.Duration { return now().Sub(start) })
			c.Check(Round{Own: Read(now), Quorum: 1})
			paused = 0
			assert.WithinDuration(t, time.Now(), c.Now(), 0)
		})
	}
}

func TestAMajorityCanMoveTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClock()
		check(c, 0, 0, 0)
		for _, off := range []time.Duration{MaxStep, -time.Hour} {
			check(c, off, off, 0)
			assert.True(t, c.Trusted())
			assert.WithinDuration(t, time.Now().Add(off), c.Now(), 0)
		}
	})
}

const year = 365 * 24 * time.Hour

func stepOf(c *Clock) time.Duration {
	step, _ := c.Step()
	return step
}

func TestALongStepForwardIsIgnoredUntilTheClocksArePutRight(t *testing.T) {
	for name, offs := range map[string][]time.Duration{
		"all": {year, year, year}, "this and another": {year, year, 0}, "the others": {0, year, year}, "each by its own": {year, 2 * year, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newClock()
			check(c, 0, 0, 0)
			for range 2 {
				check(c, offs[0], offs[1:]...)
				time.Sleep(time.Hour)
				check(c, offs[0]) // cut off from the others
				assert.True(t, c.Trusted(), name)
				assert.WithinDuration(t, time.Now(), c.Now(), 0, name)
				assert.Equal(t, year, stepOf(c), name)
			}
			check(c, 0, 0, year)
			assert.True(t, c.Trusted(), name)
			assert.Zero(t, stepOf(c), name)
		})
	}
}

func TestAnOperatorCanAcceptAStepThatAMajorityAgreesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClock()
		check(c, 0, 0, 0)
		check(c, year, 2*year, 0)
		assert.ErrorIs(t, c.Accept(), ErrDisagree)
		check(c, year, 2*year, year)
		assert.NoError(t, c.Accept())
		check(c, year, 2*year, year)
		assert.WithinDuration(t, time.Now().Add(year), c.Now(), 0)
		assert.Zero(t, stepOf(c))
	})
}

func TestANodeFollowsAStepThatTheClusterHasMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		later := now.Add(year)
		for name, r := range map[string]Round{
			"by the log": {Peers: []Sample{{later, now, now, now}}, LogTime: later},
			"by a peer":  {Peers: []Sample{{later, later, now, now}}},
		} {
			c := newClock()
			check(c, 0, 0, 0)
			r.Own, r.Quorum = Reading{later, now}, 2
			c.Check(r)
			assert.Equal(t, later.Round(0), c.Now(), name)
		}
	})
}

func TestANodeThatStartsAfterAStepTakesThePeersTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, now := newClock(), time.Now()
		c.Check(Round{Own: Reading{now.Add(year), now}, Peers: []Sample{{now.Add(year), now, now, now}}, Quorum: 2})
		assert.True(t, c.Trusted())
		assert.WithinDuration(t, now, c.Now(), 0)
	})
}

func TestASuspensionIsNoStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asleep time.Duration
		c := New(func() time.Duration { return asleep })
		check(c, 0, 0, 0)
		asleep = 9 * time.Hour // in which Go's monotonic clock stood still
		check(c, asleep, asleep, asleep)
		assert.Zero(t, stepOf(c))
		assert.WithinDuration(t, time.Now().Add(asleep), c.Now(), 0)
	})
}

func TestThereIsNoTimeUntilAMajorityAgrees(t *testing.T) {
	c := newClock()
	check(c, 0)
	check(c, time.Hour, 0, 0)
	assert.False(t, c.Trusted())
	assert.Zero(t, c.Now())
}

func TestWhatASampleProves(t *testing.T) {
	now := time.Now()
	own := Reading{Wall: now, At: now}
	assert.True(t, Sample{Wall: now.Add(time.Hour), Agreed: now, Asked: now, Answered: now}.agrees(own),
		"a peer whose wall clock was stepped still knows the agreed time")
	assert.False(t, Sample{Wall: now.Add(time.Second), Asked: now, Answered: now.Add(2 * time.Second)}.agrees(own),
		"a slow answer could hide any difference")
}
