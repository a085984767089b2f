package history

import "time"

// Scheduler is the part of a history that has recurring schedules, bulk changes and pauses.
type Scheduler struct {
	// Rate is how many messages the paced topic may release in a second. It is 0 in
	// a history that lacks this part.
	Rate int

	Schedules   []Schedule
	BulkChanges []BulkChange
	PacedSends  []Timer // those that were acknowledged
	Pauses      []Pause // of the paced topic

	// Each of the two topics has one queue, and these are in its order.
	Jobs  []Arrival // occurrences, and what bulk changes have left
	Paced []Arrival

	// Final has the schedules that exist at the end, by name. It is nil until then.
	Final map[string]ScheduleCounts
}

// Arrival is a message that was read from a queue.
type Arrival struct {
	At      Time
	ID      string // its business key, or the name of its schedule
	Due     Time   // its TIMER_DELIVER_MS
	Stored  Time   // by the log's clock
	Skipped int64  // occurrences, just before it
}

// Timer is an acknowledged send of a delayed message.
type Timer struct {
	ID    string
	Due   Time
	Level bool // its delay was given as a level
}

// Pause lasts from the answer to a pause until the first request to resume. Only
// pauses that no earlier request could still end are recorded.
type Pause = Span

// Schedule is the life of one recurring schedule.
type Schedule struct {
	Name     string
	Added    Time // when that was acknowledged
	Start    Time // each occurrence is a whole number of intervals after it
	Interval time.Duration
	Count    int64 // 0 for no limit

	MaySkip bool  // by its policy, or because it was paused
	Pause   Pause // zero if there was none
	Deleted Time  // when that was acknowledged; 0 if it never was
}

// ScheduleCounts is the broker's own account of a schedule.
type ScheduleCounts struct{ Sent, Skipped int64 }

// BulkChange is a cancel or a shift of some timers, which was followed to its end.
type BulkChange struct {
	ID       string
	Started  Time          // when the broker first acknowledged it
	Ended    Time          // when the broker said that it was done
	Shift    time.Duration // 0 for a cancel
	Selected []Timer
	Others   []Timer // that its filter does not pick

	Changed, TooLate int64
}

// SchedulerTotals counts the work in a [Scheduler].
type SchedulerTotals struct {
	Schedules, Occurrences, Skipped int
	BulkChanges, Changed, TooLate   int
	Pauses, Paced                   int
}

// Total adds it up.
func (s *Scheduler) Total() SchedulerTotals {
	t := SchedulerTotals{Schedules: len(s.Schedules), BulkChanges: len(s.BulkChanges), Pauses: len(s.Pauses), Paced: len(s.Paced)}
	arrivals := ByID(s.Jobs)
	for _, schedule := range s.Schedules {
		for _, occurrence := range arrivals[schedule.Name] {
			t.Occurrences++
			t.Skipped += int(occurrence.Skipped)
		}
	}
	for _, c := range s.BulkChanges {
		t.Changed += int(c.Changed)
		t.TooLate += int(c.TooLate)
	}
	return t
}

// ByID groups arrivals, and keeps their order.
func ByID(arrivals []Arrival) map[string][]Arrival {
	byID := make(map[string][]Arrival)
	for _, a := range arrivals {
		byID[a.ID] = append(byID[a.ID], a)
	}
	return byID
}
