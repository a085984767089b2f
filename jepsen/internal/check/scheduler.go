package check

import (
	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// The checkers of recurring schedules, bulk changes and pauses.
const (
	OccurrenceTwice   Name = "occurrence-twice"
	OccurrenceMissing Name = "occurrence-missing"
	OccurrenceEarly   Name = "occurrence-early"
	WrongBulkChange   Name = "wrong-bulk-change"
	WrongBulkCount    Name = "wrong-bulk-count"
	ReleasedInPause   Name = "released-in-pause"
	WrongPace         Name = "wrong-pace"
	VacuousScheduler  Name = "vacuous-scheduler"
)

var schedulerCheckers = []checker[*schedulerSubject]{
	{OccurrenceTwice, "A schedule's occurrences enter the topic once each, in order.", checkOccurrencesOnce},
	{OccurrenceMissing, "Each occurrence is sent, or counted as skipped where that is allowed.", checkOccurrencesAll},
	{OccurrenceEarly, "An occurrence has a planned time that does not drift, and does not come before it.", checkOccurrenceTimes},
	{WrongBulkChange, "A bulk change cancels or shifts what it picks, once, and touches nothing else.", checkBulkEffects},
	{WrongBulkCount, "A bulk change's counts of changed and too late are right.", checkBulkCounts},
	{ReleasedInPause, "Nothing comes of a paused topic, nor of a paused or deleted schedule.", checkPauses},
	{WrongPace, "A paced topic releases each message once, in order, not early and within its rate.", checkPace},
	{VacuousScheduler, "Schedules, bulk changes and pauses all did real work.", checkSchedulerWork},
}

type schedulerSubject struct {
	*history.Scheduler
	faults int
	jobs   map[string][]history.Arrival // by id
}

// Scheduler runs the checkers of schedules, bulk changes and pauses, if the history has those.
func Scheduler(h *history.History) Verdicts {
	if h.Scheduler.Rate == 0 {
		return nil
	}
	return judge(schedulerCheckers, &schedulerSubject{Scheduler: &h.Scheduler, faults: len(h.Faults), jobs: history.ByID(h.Scheduler.Jobs)})
}

func checkSchedulerWork(s *schedulerSubject, v *Verdict) {
	v.expect(s.Final != nil, "the final state of the schedules was not read")
	total := s.Total()
	for what, count := range map[string]int{
		"occurrences": total.Occurrences, "messages changed in bulk": total.Changed, "paced releases": total.Paced,
	} {
		v.expect(count >= s.faults, "only %d %s in %d faults", count, what, s.faults)
	}
	v.expect(total.Pauses > 0, "no pause could be judged")
}
