package check

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

func arrival(id string, due history.Time) history.Arrival {
	return history.Arrival{ID: id, Due: due, Stored: due + ms, At: due + 2*ms}
}

// The places in a healthy scheduler's Jobs.
const firstTick, secondTick, thirdTick, shifted, bystander, tooLate = 0, 1, 2, 3, 4, 5

// healthyScheduler has a schedule of three ticks, a shift, a cancel, and a backlog after a pause.
func healthyScheduler() *history.Scheduler {
	const s = time.Second
	h := &history.Scheduler{
		Rate:      100,
		Schedules: []history.Schedule{{Name: "tick", Added: 500 * ms, Start: s, Interval: s, Count: 3}},
		BulkChanges: []history.BulkChange{
			{ID: "shift", Started: s, Ended: s, Shift: s, Changed: 1, Selected: []history.Timer{{ID: "a", Due: 5 * s}}, Others: []history.Timer{{ID: "b", Due: 5 * s}}},
			{ID: "cancel", Started: s, Ended: 3 * s, Changed: 1, TooLate: 1, Selected: []history.Timer{{ID: "c", Due: 2 * s}, {ID: "d", Due: 5 * s}}},
		},
		Jobs:   []history.Arrival{arrival("tick", s), arrival("tick", 2*s), arrival("tick", 3*s), arrival("a", 6*s), arrival("b", 5*s), arrival("c", 2*s)},
		Pauses: []history.Pause{span(0, 2000)},
		Final:  map[string]history.ScheduleCounts{"tick": {Sent: 3}},
	}
	for i := range 30 {
		id, step := fmt.Sprint("paced", i), time.Duration(i)*ms
		h.PacedSends = append(h.PacedSends, history.Timer{ID: id, Due: s + step})
		h.Paced = append(h.Paced, arrival(id, 2*s+10*step))
	}
	return h
}

func TestSchedulerCheckers(t *testing.T) {
	type scheduler = history.Scheduler
	skipOne := func(h *scheduler) {
		h.Jobs[thirdTick] = arrival("tick", 4*time.Second)
		h.Jobs[thirdTick].Skipped = 1
		h.Final["tick"] = history.ScheduleCounts{Sent: 3, Skipped: 1}
	}
	for name, c := range map[string]struct {
		bend     func(*scheduler)
		caughtBy Name // or by none
	}{
		"nothing amiss":              {func(*scheduler) {}, ""},
		"a skip that is allowed":     {func(h *scheduler) { skipOne(h); h.Schedules[0].MaySkip = true }, ""},
		"a shift into the past":      {func(h *scheduler) { h.BulkChanges[0].Ended = 8 * time.Second; h.Jobs[shifted] = arrival("a", 7500*ms) }, ""},
		"an occurrence twice":        {func(h *scheduler) { h.Jobs[thirdTick] = h.Jobs[secondTick] }, OccurrenceTwice},
		"more than the count":        {func(h *scheduler) { h.Schedules[0].Count = 2 }, OccurrenceTwice},
		"fewer than the count":       {func(h *scheduler) { h.Schedules[0].Count = 4 }, OccurrenceMissing},
		"a gap without a trace":      {func(h *scheduler) { h.Jobs[thirdTick] = arrival("tick", 4*time.Second) }, OccurrenceMissing},
		"a skip that is not allowed": {skipOne, OccurrenceMissing},
		"a late beginning":           {func(h *scheduler) { h.Schedules[0].Start, h.Schedules[0].Added = -time.Second, -time.Second }, OccurrenceMissing},
		"a schedule that is lost":    {func(h *scheduler) { delete(h.Final, "tick") }, OccurrenceMissing},
		"a wrong count of sent":      {func(h *scheduler) { h.Final["tick"] = history.ScheduleCounts{Sent: 4} }, OccurrenceMissing},
		"drift":                      {func(h *scheduler) { h.Jobs[thirdTick] = arrival("tick", 2999*ms) }, OccurrenceEarly},
		"stored early":               {func(h *scheduler) { h.Jobs[firstTick].Stored = 999 * ms }, OccurrenceEarly},
		"read early":                 {func(h *scheduler) { h.Jobs[firstTick].At = 900 * ms }, OccurrenceEarly},
		"a tick in a pause":          {func(h *scheduler) { h.Schedules[0].Pause = span(1200, 2800) }, ReleasedInPause},
		"a tick after a delete":      {func(h *scheduler) { h.Schedules[0].Deleted = 2 * time.Second; clear(h.Final) }, ReleasedInPause},
		"a shift twice":              {func(h *scheduler) { h.Jobs[shifted] = arrival("a", 7*time.Second) }, WrongBulkChange},
		"a shift that loses a timer": {func(h *scheduler) { h.Jobs = slices.Delete(h.Jobs, shifted, shifted+1) }, WrongBulkChange},
		"a bystander that is moved":  {func(h *scheduler) { h.Jobs[bystander] = arrival("b", 6*time.Second) }, WrongBulkChange},
		"a release twice":            {func(h *scheduler) { h.Jobs = append(h.Jobs, h.Jobs[tooLate]) }, WrongBulkChange},
		"a timer that a cancel missed": {func(h *scheduler) {
			h.Jobs = append(h.Jobs, arrival("d", 5*time.Second))
			h.BulkChanges[1].Changed, h.BulkChanges[1].TooLate = 0, 2
		}, WrongBulkChange},
		"too many changed":      {func(h *scheduler) { h.BulkChanges[0].Changed++ }, WrongBulkCount},
		"too many too late":     {func(h *scheduler) { h.BulkChanges[1].TooLate++ }, WrongBulkCount},
		"too few too late":      {func(h *scheduler) { h.BulkChanges[1].TooLate-- }, WrongBulkCount},
		"a release in a pause":  {func(h *scheduler) { h.Pauses[0].End = 3 * time.Second }, ReleasedInPause},
		"a paced message lost":  {func(h *scheduler) { h.Paced = h.Paced[1:] }, WrongPace},
		"a paced message early": {func(h *scheduler) { h.PacedSends[29].Due = time.Minute }, WrongPace},
		"paced out of order":    {func(h *scheduler) { h.PacedSends[0].Due += 5 * ms }, WrongPace},
		"above the rate":        {func(h *scheduler) { h.Rate = 50 }, WrongPace},
		"no pause":              {func(h *scheduler) { h.Pauses = nil }, VacuousScheduler},
		"no final state":        {func(h *scheduler) { h.Final = nil }, VacuousScheduler},
	} {
		t.Run(name, func(t *testing.T) {
			h := &history.History{Scheduler: *healthyScheduler()}
			c.bend(&h.Scheduler)
			verdicts := Scheduler(h)
			if c.caughtBy == "" {
				assert.Empty(t, verdicts.String())
				return
			}
			assert.Equal(t, []Name{c.caughtBy}, verdicts.Failed(), verdicts.String())
		})
	}
}
