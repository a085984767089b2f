package core

import (
	"errors"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/schedule/recurrence"
	"github.com/tminusmq/tminus/transport"
)

// shownTimes is how many of a schedule's next times its report has.
const shownTimes = 5

// LookUpSchedule looks for a name. Any user may learn that one is free. The rights to
// a schedule that exists go by its topic, which only the handler knows.
var LookUpSchedule = declare(Spec{Name: "look up schedule", Class: Repeatable, Metric: metrics.Query},
	anyUser[string], afterBarrier((*call).lookUpSchedule))

func (c *call) lookUpSchedule(name string) (lookup transport.ScheduleLookup, _ error) {
	lookup.Writable = c.state.View().BrokerState().Mode == transport.ModeWritable
	s, template, err := c.state.View().Schedule(name)
	switch {
	case errors.Is(err, command.ErrNoSchedule):
		return lookup, nil
	case err != nil:
		return lookup, err
	case c.user != nil && c.user.MaySeeTopic(s.Topic) != nil:
		return lookup, transport.Denyf("the schedule %q is of a topic that the user %q may not see", name, c.user.Name)
	}
	lookup.Found = new(c.reportInFull(s, template))
	return lookup, nil
}

// ListSchedules returns a page of schedules. One that is not full is the last.
var ListSchedules = declare(Spec{Name: "list schedules", Class: Repeatable, Metric: metrics.Query},
	func(u *auth.User, q transport.ScheduleQuery) error { return maySeeTopicOrScope(u, q.Topic) }, asReport((*call).listSchedules))

func (c *call) listSchedules(q transport.ScheduleQuery) ([]transport.ScheduleReport, error) {
	if q.Limit < 1 || q.Limit > transport.MaxSchedulePage {
		return nil, invalidf("the limit of a page is %d; it must be from 1 to %d", q.Limit, transport.MaxSchedulePage)
	}
	page, err := c.state.View().ListSchedules(q, c.scope().hasTopic)
	reports := make([]transport.ScheduleReport, len(page))
	for i, s := range page {
		reports[i] = c.reportSchedule(s, 1)
	}
	return reports, err
}

func (c *call) reportInFull(s fsm.Schedule, template command.Template) transport.ScheduleReport {
	report := c.reportSchedule(s, shownTimes)
	report.Schedule = withTemplate(report.Schedule, template)
	if c.user != nil && c.user.MayRead(s.Topic) != nil {
		report.Properties, report.Body = nil, nil
	}
	return report
}

func (c *call) reportSchedule(s fsm.Schedule, times int) transport.ScheduleReport {
	report := transport.ScheduleReport{
		Schedule: describeSchedule(s), Broker: c.config.BrokerName, State: transport.ScheduleActive,
		Created: scheduleTime(s.Timing.Created), Sent: s.Sent, Skipped: s.Skipped, Last: scheduleTime(s.Last),
	}
	switch {
	case s.Next == 0:
		report.State = transport.ScheduleFinished
	case s.Paused:
		report.State = transport.SchedulePaused
	default:
		report.Next, report.Reason = nextTimes(s, times), c.whyBlocked(s)
		if report.Reason != "" {
			report.State = transport.ScheduleBlocked
		}
	}
	return report
}

func (c *call) whyBlocked(s fsm.Schedule) string {
	view := c.state.View()
	if err := view.CheckScheduleTopic(s.Topic); err != nil {
		return err.Error()
	}
	switch {
	case view.ReleasesHeld():
		return "the cluster was restored, and releases nothing until tminus resume"
	case c.cluster.CheckRoom() != nil:
		return "a disk is nearly full; tminus status says which"
	}
	return ""
}

func nextTimes(s fsm.Schedule, most int) (times []time.Time) {
	rule, err := recurrence.Parse(s.Timing)
	if err != nil { // another leader accepted it
		return []time.Time{scheduleTime(s.Next)}
	}
	if s.Timing.Count > 0 {
		most = int(min(int64(most), s.Timing.Count-s.Sent))
	}
	at := s.Next
	if at <= s.Resumed {
		at = rule.After(s.Resumed)
	}
	for ; at != 0 && len(times) < most; at = rule.After(at) {
		times = append(times, scheduleTime(at))
	}
	return times
}
