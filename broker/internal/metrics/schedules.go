package metrics

import (
	"time"

	"github.com/tminusmq/tminus/fsm"
)

var (
	schedules        = gauge("tminus_schedules", "Recurring schedules, in any state.")
	schedulesBlocked = gauge("tminus_schedules_blocked", "Schedules that are due, and wait for their topic.")
	scheduleOverdue  = gauge("tminus_schedule_overdue_seconds", "How long ago the oldest occurrence fell due that is neither paused nor waiting for its topic, or 0.")

	// Only the leader reports these.
	scheduleSent    = counter("tminus_schedule_sent_total", "Occurrences that have ever entered their topics.")
	scheduleSkipped = counter("tminus_schedule_skipped_total", "Occurrences that were ever skipped, by a policy for missed ones or in a pause.")
)

func (s scrape) putSchedules(view *fsm.View, now time.Time, leads bool) {
	totals := view.ScheduleTotals()
	s.put(schedules, float64(totals.Count))
	s.put(schedulesBlocked, float64(totals.Blocked))
	s.put(scheduleOverdue, secondsSince(view.NextOccurrence(), now))
	if leads {
		s.put(scheduleSent, float64(totals.Sent))
		s.put(scheduleSkipped, float64(totals.Skipped))
	}
}
