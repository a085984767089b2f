package check

import (
	"time"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

func checkOccurrencesOnce(s *schedulerSubject, v *Verdict) {
	for _, schedule := range s.Schedules {
		occurrences := s.jobs[schedule.Name]
		for i := 1; i < len(occurrences); i++ {
			v.expect(occurrences[i].Due > occurrences[i-1].Due, "%s sent its occurrence of %v after that of %v",
				schedule.Name, occurrences[i].Due, occurrences[i-1].Due)
		}
		v.expect(schedule.Count == 0 || int64(len(occurrences)) <= schedule.Count, "%s sent %d occurrences, and its count is %d",
			schedule.Name, len(occurrences), schedule.Count)
	}
}

func checkOccurrencesAll(s *schedulerSubject, v *Verdict) {
	for _, schedule := range s.Schedules {
		var seen history.ScheduleCounts
		// A start that had passed when the schedule was added sends nothing for the past.
		latest := max(schedule.Start, schedule.Added+clockBound+schedule.Interval)
		for _, o := range s.jobs[schedule.Name] {
			accounted := o.Due - time.Duration(o.Skipped)*schedule.Interval
			v.expect(accounted <= latest, "%s lacks the occurrence before %v", schedule.Name, accounted)
			v.expect(o.Skipped == 0 || schedule.MaySkip, "%s skipped %d occurrences before %v", schedule.Name, o.Skipped, o.Due)
			latest, seen.Sent, seen.Skipped = o.Due+schedule.Interval, seen.Sent+1, seen.Skipped+o.Skipped
		}
		if s.Final == nil {
			continue
		}
		counted, exists := s.Final[schedule.Name]
		v.expect(exists == (schedule.Deleted == 0), "%s was deleted at %v (0 is never), and whether it exists is %t", schedule.Name, schedule.Deleted, exists)
		if exists {
			v.expect(counted == seen, "%s counts %+v, and its messages show %+v", schedule.Name, counted, seen)
			v.expect(seen.Sent >= schedule.Count, "%s sent %d of its %d occurrences", schedule.Name, seen.Sent, schedule.Count)
		}
	}
}

// checkOccurrenceTimes applies two clocks, as checkEarly does.
func checkOccurrenceTimes(s *schedulerSubject, v *Verdict) {
	for _, schedule := range s.Schedules {
		for _, o := range s.jobs[schedule.Name] {
			since := o.Due - schedule.Start
			v.expect(since >= 0 && since%schedule.Interval == 0, "%s has an occurrence %v after its start", schedule.Name, since)
			v.expect(!isEarly(o, o.Due), "%s's occurrence of %v was stored at %v and read at %v", schedule.Name, o.Due, o.Stored, o.At)
		}
	}
}

func isEarly(a history.Arrival, due history.Time) bool { return a.Stored < due || a.At < due-rounding }
