package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// A schedule is a standing order to send, so whoever may send to its topic may change it.
// These act on one Raft group. Package fanout keeps a name unique among several.

// AddSchedule adds a schedule. If the very same one exists, it changes nothing.
var AddSchedule = declare(Spec{Name: "add schedule", Class: Change},
	func(u *auth.User, s transport.Schedule) error { return u.MaySend(s.Topic) }, afterBarrier(untilFresh((*call).addSchedule)))

func (c *call) addSchedule(s transport.Schedule) (report transport.ScheduleReport, _ error) {
	put, err := c.definitionOf(s)
	if err != nil {
		return report, err
	}
	switch old, template, err := c.state.View().Schedule(s.Name); {
	case err == nil:
		put.Timing.Created = old.Timing.Created
		if old.Topic != put.Topic || old.Timing != put.Timing || template != put.Template {
			return report, invalidf("a different schedule has the name %q; change that with set, or delete it first", s.Name)
		}
		return c.reportInFull(old, template), nil
	case !errors.Is(err, command.ErrNoSchedule):
		return report, err
	}
	if mode := c.state.View().BrokerState().Mode; mode != transport.ModeWritable {
		return report, transport.Errorf(transport.ReplyUnavailable, "the broker %q is %s, and takes no new schedule", c.config.BrokerName, mode)
	}
	put.Timing.Created = c.cluster.Now().UnixMilli()
	if put.Next, err = firstAfter(put.Timing, put.Timing.Created); err != nil {
		return report, err
	}
	if c.config.AutoCreateTopics {
		put.CreateQueues = c.createdQueues(0)
	}
	return c.putSchedule(put, fsm.Schedule{})
}

// SetSchedule changes some of a schedule's fields. It is safe to repeat.
var SetSchedule = declare(Spec{Name: "set schedule", Class: Change},
	func(u *auth.User, c transport.ScheduleChange) error { return u.MaySend(c.Topic) }, afterBarrier(untilFresh((*call).setSchedule)))

func (c *call) setSchedule(change transport.ScheduleChange) (report transport.ScheduleReport, _ error) {
	old, template, err := c.scheduleOf(transport.ScheduleRef{Name: change.Name, Topic: change.Topic})
	if err != nil {
		return report, err
	}
	changed, err := applyChange(withTemplate(describeSchedule(old), template), change)
	if err != nil {
		return report, err
	}
	put, err := c.definitionOf(changed)
	if err != nil {
		return report, err
	}
	put.Timing.Created, put.Revision, put.Next = old.Timing.Created, old.Revision, old.Next
	if put.Timing != old.Timing {
		if put.Next, err = c.nextAfterChange(old, put.Timing); err != nil {
			return report, err
		}
	}
	return c.putSchedule(put, old)
}

// nextAfterChange lets the new timing take over where the old one has come to, even if
// that is in the past. So a change drops nothing that is due.
func (c *call) nextAfterChange(old fsm.Schedule, timing command.Timing) (int64, error) {
	if timing.Count > 0 && timing.Count <= old.Sent {
		if timing.Count == old.Timing.Count {
			return 0, nil
		}
		return 0, invalidf("the count is %d, and the schedule has sent %d; give a higher one, or pause or delete the schedule", timing.Count, old.Sent)
	}
	from := c.cluster.Now().UnixMilli()
	if old.Next != 0 {
		from = min(from, old.Next-1)
	}
	return firstAfter(timing, max(from, old.Last))
}

// putSchedule reports the schedule as the command leaves it.
func (c *call) putSchedule(put *command.PutSchedule, s fsm.Schedule) (report transport.ScheduleReport, _ error) {
	if err := c.checkRoom(); err != nil {
		return report, err
	}
	if _, err := c.log.Apply(put); err != nil {
		return report, err
	}
	s.Name, s.Topic, s.Timing, s.Next = put.Name, put.Topic, put.Timing, put.Next
	return c.reportInFull(s, put.Template), nil
}

// maxStaleAttempts bounds how often a change is worked out anew, because an
// occurrence or another change has come between its read and its command.
const maxStaleAttempts = 8

func untilFresh[A, R any](attempt func(*call, A) (R, error)) func(*call, A) (R, error) {
	return func(c *call, argument A) (reply R, err error) {
		for range maxStaleAttempts {
			if reply, err = attempt(c, argument); !errors.Is(err, command.ErrStaleSchedule) {
				return reply, err
			}
		}
		return reply, transport.Errorf(transport.ReplyBusy, "%v, so nothing was done; try again in a moment", err)
	}
}

func applyChange(s transport.Schedule, to transport.ScheduleChange) (transport.Schedule, error) {
	if len(to.Fields) == 0 {
		return s, invalidf("no field to change is given")
	}
	// One kind of timing replaces the other. If both are given, both stay, and are refused.
	if slices.Contains(to.Fields, transport.FieldEvery) && to.Every != 0 {
		s.Cron, s.Zone = "", ""
	}
	if slices.Contains(to.Fields, transport.FieldCron) && to.Cron != "" {
		s.Every = 0
	}
	for _, field := range to.Fields {
		switch field {
		case transport.FieldEvery:
			s.Every = to.Every
		case transport.FieldCron:
			s.Cron = to.Cron
		case transport.FieldZone:
			s.Zone = to.Zone
		case transport.FieldStart:
			s.Start = to.Start
		case transport.FieldEnd:
			s.End = to.End
		case transport.FieldCount:
			s.Count = to.Count
		case transport.FieldMissed:
			s.Missed = to.Missed
		case transport.FieldTag:
			s.Tag = to.Tag
		case transport.FieldKeys:
			s.Keys = to.Keys
		case transport.FieldProperties:
			s.Properties = to.Properties
		case transport.FieldBody:
			s.Body = to.Body
		default:
			return s, invalidf("the field %.40q cannot be changed; for another name or topic, add another schedule", field)
		}
	}
	return s, nil
}

// PauseSchedule pauses or resumes a schedule. It is safe to repeat.
var PauseSchedule = declare(Spec{Name: "pause schedule", Class: Change},
	func(u *auth.User, p transport.SchedulePause) error { return u.MaySend(p.Topic) }, (*call).pauseSchedule)

func (c *call) pauseSchedule(p transport.SchedulePause, _ *None) error {
	if err := checkScheduleRef(p.ScheduleRef); err != nil {
		return err
	}
	return c.propose(&command.PauseSchedule{Name: p.Name, Topic: p.Topic, Paused: p.Paused}, nil)
}

// DeleteSchedule deletes a schedule, if it exists.
var DeleteSchedule = declare(Spec{Name: "delete schedule", Class: Change},
	func(u *auth.User, r transport.ScheduleRef) error { return u.MaySend(r.Topic) }, (*call).deleteSchedule)

func (c *call) deleteSchedule(r transport.ScheduleRef, _ *None) error {
	if err := checkScheduleRef(r); err != nil {
		return err
	}
	return c.propose(&command.DeleteSchedule{Name: r.Name, Topic: r.Topic}, nil)
}

// RunSchedule sends a schedule's message now. That is a send, and no occurrence: the
// schedule's state, times and counts have no part in it.
var RunSchedule = declare(Spec{Name: "run schedule", Class: Change},
	func(u *auth.User, r transport.ScheduleRun) error { return u.MaySend(r.Topic) }, afterBarrier((*call).runSchedule))

func (c *call) runSchedule(r transport.ScheduleRun) (receipt transport.ScheduleReceipt, _ error) {
	s, template, err := c.scheduleOf(r.ScheduleRef)
	if err := cmp.Or(err, checkIdempotencyKey(r.IdempotencyKey), c.checkRoom()); err != nil {
		return receipt, err
	}
	send, err := c.state.View().Occurrence(s, template, c.cluster.Now())
	if err != nil {
		return receipt, err
	}
	send.BornHost = c.session.address
	if r.IdempotencyKey != "" {
		send.IdempotencyKey = "run " + r.IdempotencyKey
	}
	result, err := c.log.Apply(send)
	if err != nil {
		return receipt, err
	}
	c.countIn(send)
	return transport.ScheduleReceipt{ID: record.MessageID(result.Receipt.Host, result.Receipt.Positions[0])}, nil
}

// scheduleOf finds a schedule only under the topic that the caller's rights were checked for.
func (c *call) scheduleOf(r transport.ScheduleRef) (fsm.Schedule, command.Template, error) {
	s, template, err := c.state.View().Schedule(r.Name)
	if err == nil && s.Topic != r.Topic {
		err = fmt.Errorf("%w: %q", command.ErrNoSchedule, r.Name)
	}
	return s, template, err
}
