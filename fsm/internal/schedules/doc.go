// Package schedules keeps the recurring schedules, and turns their occurrences into messages.
//
// It knows only each schedule's next time. The leader works out the one after, and
// the entry that sends an occurrence also moves the schedule past it.
//
// A schedule that has a next time and is not paused is listed in one of two places: in
// the due order, or under its topic while that takes no message. Memory holds the
// totals and the head of the due order, however many schedules there are.
package schedules
