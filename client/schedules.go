package client

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Schedule sends one message to a topic again and again.
type Schedule = transport.Schedule

// The [Message.Properties] of a schedule's occurrence. Its planned time is [Message.Due].
const (
	PropertySchedule = record.PropertySchedule // the schedule's name
	PropertySkipped  = record.PropertySkipped  // how many were skipped just before it, if any
)

// Every returns an interval for a [Schedule].
func Every(d time.Duration) transport.Interval { return transport.Interval(d) }

// AddSchedule adds a recurring schedule. If the very same one exists it changes nothing,
// so it is safe to repeat. A different one of that name is refused with [ErrInvalid].
//
// A name is unique in the cluster, so every Raft group must be up.
func (c *Client) AddSchedule(ctx context.Context, s Schedule) (transport.ScheduleReport, error) {
	return run(ctx, c, aboutSchedule("add", s.Name), func(ctx context.Context) (transport.ScheduleReport, error) {
		return c.schedules().Add(ctx, s)
	})
}

// SetSchedule gives some fields of the schedule s.Name the values that they have in s.
// The rest stay, as do its counts and a pause. A zero value clears a field.
func (c *Client) SetSchedule(ctx context.Context, s Schedule, fields ...transport.ScheduleField) (transport.ScheduleReport, error) {
	return run(ctx, c, aboutSchedule("set", s.Name), func(ctx context.Context) (transport.ScheduleReport, error) {
		return c.schedules().Set(ctx, transport.ScheduleChange{Schedule: s, Fields: fields})
	})
}

// Schedule returns a schedule with its next five times, or [ErrNotFound].
func (c *Client) Schedule(ctx context.Context, name string) (transport.ScheduleReport, error) {
	return run(ctx, c, aboutSchedule("show", name), func(ctx context.Context) (transport.ScheduleReport, error) {
		return c.schedules().Find(ctx, name)
	})
}

// PauseSchedule stops a schedule's occurrences until [Client.ResumeSchedule].
func (c *Client) PauseSchedule(ctx context.Context, name string) error {
	return c.changeSchedule(ctx, "pause", name, func(ctx context.Context) error { return c.schedules().Pause(ctx, name, true) })
}

// ResumeSchedule ends a pause. The occurrences that are due by then are counted as skipped.
func (c *Client) ResumeSchedule(ctx context.Context, name string) error {
	return c.changeSchedule(ctx, "resume", name, func(ctx context.Context) error { return c.schedules().Pause(ctx, name, false) })
}

// DeleteSchedule deletes a schedule, or fails with [ErrNotFound]. Once it has returned,
// no further occurrence enters the topic.
func (c *Client) DeleteSchedule(ctx context.Context, name string) error {
	return c.changeSchedule(ctx, "delete", name, func(ctx context.Context) error { return c.schedules().Delete(ctx, name) })
}

// RunSchedule sends a schedule's message once, now, and returns its id. It does so
// even if the schedule is paused or finished, and changes neither its times nor its counts.
func (c *Client) RunSchedule(ctx context.Context, name string) (id string, _ error) {
	receipt, err := run(ctx, c, aboutSchedule("run", name), func(ctx context.Context) (transport.ScheduleReceipt, error) {
		return c.schedules().Run(ctx, name)
	})
	return receipt.ID, err
}

// ScheduleQuery narrows a list of schedules. The zero value selects all.
type ScheduleQuery struct {
	Topic  string
	Prefix string // of their names
}

// ListSchedules yields schedules in order of name, without their messages. It
// fetches them a page at a time, and ends after yielding an error.
func (c *Client) ListSchedules(ctx context.Context, query ScheduleQuery) iter.Seq2[transport.ScheduleReport, error] {
	return func(yield func(transport.ScheduleReport, error) bool) {
		q := transport.ScheduleQuery{Topic: query.Topic, Prefix: query.Prefix, Limit: transport.MaxSchedulePage}
		for {
			page, err := run(ctx, c, "list the schedules", func(ctx context.Context) ([]transport.ScheduleReport, error) {
				return c.schedules().List(ctx, q)
			})
			if err != nil {
				yield(transport.ScheduleReport{}, err)
				return
			}
			for _, report := range page {
				if !yield(report, nil) {
					return
				}
				q.After = report.Name
			}
			if len(page) < q.Limit {
				return
			}
		}
	}
}

func aboutSchedule(verb, name string) string {
	return fmt.Sprintf("%s the schedule %.130q", verb, name)
}

func (c *Client) changeSchedule(ctx context.Context, verb, name string, change func(context.Context) error) error {
	_, err := run(ctx, c, aboutSchedule(verb, name), func(ctx context.Context) (struct{}, error) { return struct{}{}, change(ctx) })
	return err
}

func (c *Client) schedules() fanout.Schedules {
	const reads, changes = false, true
	return fanout.Schedules{
		Brokers: c.network.BrokersWithMessages,
		AskLookUp: func(name string) fanout.Ask[transport.ScheduleLookup] {
			return askByBody[transport.ScheduleRef, transport.ScheduleLookup](c, remoting.RequestLookUpSchedule, reads)(transport.ScheduleRef{Name: name})
		},
		AskList:   askByBody[transport.ScheduleQuery, []transport.ScheduleReport](c, remoting.RequestListSchedules, reads),
		AskAdd:    askByBody[transport.Schedule, transport.ScheduleReport](c, remoting.RequestAddSchedule, changes),
		AskSet:    askByBody[transport.ScheduleChange, transport.ScheduleReport](c, remoting.RequestSetSchedule, changes),
		AskPause:  askByBody[transport.SchedulePause, struct{}](c, remoting.RequestPauseSchedule, changes),
		AskDelete: askByBody[transport.ScheduleRef, struct{}](c, remoting.RequestDeleteSchedule, changes),
		AskRun:    askByBody[transport.ScheduleRun, transport.ScheduleReceipt](c, remoting.RequestRunSchedule, changes),
	}
}

// askByBody asks by a request whose argument and answer are both JSON.
func askByBody[A, R any](c *Client, code transport.Code, changes bool) func(A) fanout.Ask[R] {
	return func(argument A) fanout.Ask[R] {
		return func(ctx context.Context, broker string) (answer R, _ error) {
			body, err := json.Marshal(argument) // which refuses a time beyond the year 9999
			if err != nil {
				return answer, outcome.Mark(err, ErrInvalid)
			}
			reply, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: remoting.NewRequest(code, nil, body), Changes: changes})
			if err != nil {
				return answer, err
			}
			if err = remoting.DecodeReply(reply, &answer); err != nil && changes {
				err = outcome.MarkAmbiguous(err)
			}
			return answer, err
		}
	}
}
