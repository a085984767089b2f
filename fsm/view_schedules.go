package fsm

import (
	"fmt"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/schedules"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

type (
	// Schedule is a recurring schedule, and how far it has come.
	Schedule = schedules.Schedule
	// ScheduleTotals counts the schedules and their occurrences.
	ScheduleTotals = store.ScheduleTotals
)

// WatchSchedules returns a channel that is closed at the next change to any
// schedule. Take it before the [View].
func (s *State) WatchSchedules() <-chan struct{} { return s.signals.next(store.SchedulesSubject) }

// ScheduleTotals returns the totals.
func (v *View) ScheduleTotals() ScheduleTotals { return v.own.Schedules }

// NextOccurrence returns the earliest next time of the schedules that are neither
// paused nor blocked, or zero if they have none.
func (v *View) NextOccurrence() time.Time {
	if millis := schedules.NextDue(&v.own.Tables); millis != 0 {
		return time.UnixMilli(millis)
	}
	return time.Time{}
}

// CheckScheduleTopic says why a topic blocks its schedules, if it does.
func (v *View) CheckScheduleTopic(topic string) error {
	return schedules.CheckTopic(&v.own.Tables, topic)
}

// Schedule returns the schedule of a name, or [command.ErrNoSchedule].
func (v *View) Schedule(name string) (s Schedule, template command.Template, err error) {
	err = v.withFiles(func(st *store.ReadState) (err error) {
		var found bool
		if s, found, err = schedules.Find(st.Index, name); err != nil {
			return err
		} else if !found {
			return fmt.Errorf("%w: %.130q", command.ErrNoSchedule, name)
		}
		template, err = schedules.TemplateOf(st.Index, name)
		return err
	})
	return s, template, err
}

// Occurrence returns the send that a schedule would make for a time.
func (v *View) Occurrence(s Schedule, template command.Template, at time.Time) (*command.Send, error) {
	topic, err := v.own.LiveTopic(s.Topic)
	if err != nil {
		return nil, err
	}
	return schedules.Occurrence(s, template, topic.Topic, at.UnixMilli()), nil
}

// ListSchedules returns a page of the schedules of some topics.
func (v *View) ListSchedules(q transport.ScheduleQuery, include func(topic string) bool) ([]Schedule, error) {
	return read(v, func(st *store.ReadState) (page []Schedule, err error) {
		err = schedules.Scan(st.Index, q.Prefix, q.After, func(s Schedule) bool {
			if (q.Topic == "" || q.Topic == s.Topic) && include(s.Topic) {
				page = append(page, s)
			}
			return len(page) < q.Limit
		})
		return page, err
	})
}

// DueSchedules returns up to limit schedules whose next time has come, the earliest first.
func (v *View) DueSchedules(now time.Time, limit int) ([]Schedule, error) {
	return read(v, func(st *store.ReadState) ([]Schedule, error) { return schedules.Due(st, now.UnixMilli(), limit) })
}

// UnblockableSchedules returns up to limit blocked schedules whose topics take messages
// again. The cursor is nil at first, and next is nil at the end.
func (v *View) UnblockableSchedules(cursor []byte, limit int) (names []string, next []byte, err error) {
	err = v.withFiles(func(st *store.ReadState) (err error) {
		names, next, err = schedules.Unblockable(st, cursor, limit)
		return err
	})
	return names, next, err
}
