package check

import (
	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// isChanged reports whether a timer did not arrive, or did with another due time.
func (s *schedulerSubject) isChanged(t history.Timer) bool {
	return len(s.jobs[t.ID]) == 0 || s.jobs[t.ID][0].Due != t.Due
}

func checkBulkEffects(s *schedulerSubject, v *Verdict) {
	if s.Final == nil {
		return // what has not arrived may still be pending
	}
	for _, c := range s.BulkChanges {
		for _, t := range c.Others {
			v.expect(len(s.jobs[t.ID]) == 1 && !s.isChanged(t), "%s, due at %v, was not picked, and arrived as %+v", t.ID, t.Due, s.jobs[t.ID])
		}
		for _, t := range c.Selected {
			v.expect(isRightEffect(c, t, s.jobs[t.ID]), "%s, due at %v, arrived as %+v after a shift by %v (0 is a cancel) that ended at %v",
				t.ID, t.Due, s.jobs[t.ID], c.Shift, c.Ended)
		}
	}
}

func isRightEffect(c history.BulkChange, t history.Timer, arrivals []history.Arrival) bool {
	if len(arrivals) != 1 {
		return len(arrivals) == 0 && c.Shift == 0
	}
	a := arrivals[0]
	switch {
	case isEarly(a, a.Due):
		return false
	case a.Due == t.Due: // it was released before its turn
		return a.Stored <= c.Ended+clockBound
	case c.Shift == 0:
		return false
	}
	// A shift that ends in the past makes a timer due at that moment.
	return a.Due == t.Due+c.Shift || a.Due > t.Due+c.Shift && a.Due <= c.Ended+clockBound
}

// checkBulkCounts can only bound the count of too late, since it cannot know
// whether a timer that was released about when the change began was pending then.
func checkBulkCounts(s *schedulerSubject, v *Verdict) {
	if s.Final == nil {
		return
	}
	for _, c := range s.BulkChanges {
		changed := int64(history.Count(c.Selected, s.isChanged))
		surelyTooLate := int64(history.Count(c.Selected, func(t history.Timer) bool {
			return !s.isChanged(t) && s.jobs[t.ID][0].Stored > c.Started+clockBound
		}))
		unchanged := int64(len(c.Selected)) - changed
		v.expect(c.Changed == changed, "%s counts %d as changed, and %d were", c.ID, c.Changed, changed)
		v.expect(surelyTooLate <= c.TooLate && c.TooLate <= unchanged, "%s counts %d as too late, and from %d to %d were",
			c.ID, c.TooLate, surelyTooLate, unchanged)
	}
}
