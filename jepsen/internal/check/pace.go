package check

import (
	"math"
	"slices"
	"time"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// madeUpFor is how much unused time the product lets a limited topic use at once.
const madeUpFor = 100 * time.Millisecond

func checkPauses(s *schedulerSubject, v *Verdict) {
	expectNone := func(what string, pause history.Pause, arrivals []history.Arrival) {
		i := slices.IndexFunc(arrivals, func(a history.Arrival) bool {
			return a.Stored > pause.Start+clockBound && a.Stored < pause.End-clockBound
		})
		v.expect(i < 0, "%s was stopped from %v to %v, and stored its message number %d meanwhile", what, pause.Start, pause.End, i+1)
	}
	for _, pause := range s.Pauses {
		expectNone("the paced topic", pause, s.Paced)
	}
	for _, schedule := range s.Schedules {
		if schedule.Pause != (history.Pause{}) {
			expectNone(schedule.Name, schedule.Pause, s.jobs[schedule.Name])
		}
		if schedule.Deleted != 0 {
			expectNone(schedule.Name, history.Pause{Start: schedule.Deleted, End: math.MaxInt64}, s.jobs[schedule.Name])
		}
	}
}

func checkPace(s *schedulerSubject, v *Verdict) {
	arrivals, sends := history.ByID(s.Paced), make(map[string]history.Timer)
	for _, t := range s.PacedSends {
		sends[t.ID] = t
		times := len(arrivals[t.ID])
		v.expect(times == 1 || times == 0 && s.Final == nil, "%s arrived %d times", t.ID, times)
	}

	// A level's message joins the timers only once it is due, so order holds within each kind.
	latestDue := make(map[bool]history.Time)
	for _, a := range s.Paced {
		t := sends[a.ID]
		v.expect(!isEarly(a, t.Due), "%s, due at %v, was stored at %v and read at %v", a.ID, t.Due, a.Stored, a.At)
		v.expect(t.Due >= latestDue[t.Level], "%s, due at %v, came after one due at %v", a.ID, t.Due, latestDue[t.Level])
		latestDue[t.Level] = t.Due
	}

	const releases = 20
	least := releases*time.Second/time.Duration(s.Rate) - madeUpFor - rounding
	for i := releases; i < len(s.Paced); i++ {
		took := s.Paced[i].Stored - s.Paced[i-releases].Stored
		v.expect(took >= least, "the %d releases up to %s took %v, at a limit of %d a second", releases, s.Paced[i].ID, took, s.Rate)
	}
}
