package http

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/transport"
)

func (r *request) allSchedules() fanout.Schedules {
	return fanout.Schedules{
		Brokers:   r.caller.BrokersWithMessages,
		AskLookUp: askerOf(r, core.LookUpSchedule),
		AskList:   askerOf(r, core.ListSchedules),
		AskAdd:    askerOf(r, core.AddSchedule),
		AskSet:    askerOf(r, core.SetSchedule),
		AskPause:  askerWithoutReply(r, core.PauseSchedule),
		AskDelete: askerWithoutReply(r, core.DeleteSchedule),
		AskRun:    askerOf(r, core.RunSchedule),
	}
}

func askerOf[A, R any](r *request, op *core.Operation[A, R]) func(A) fanout.Ask[R] {
	return func(argument A) fanout.Ask[R] { return forward.Ask(r.caller, op, argument) }
}

func askerWithoutReply[A any](r *request, op *core.Operation[A, core.None]) func(A) fanout.Ask[struct{}] {
	return func(argument A) fanout.Ask[struct{}] {
		return func(ctx context.Context, broker string) (struct{}, error) {
			return forward.Ask(r.caller, op, argument)(ctx, broker)
		}
	}
}

type schedulePage struct {
	Schedules []transport.ScheduleReport `json:"schedules"`
	Next      string                     `json:"next,omitempty"`
}

func (r *request) schedules() (page schedulePage, _ error) {
	limit, err := r.limit()
	if err != nil {
		return page, err
	}
	found, err := r.allSchedules().List(r.Context(), transport.ScheduleQuery{
		Topic: r.FormValue("topic"), Prefix: r.FormValue("prefix"), After: r.FormValue("cursor"), Limit: limit,
	})
	page.Schedules = list(found)
	if len(found) == limit {
		page.Next = found[limit-1].Name
	}
	return page, describe(err, "list the schedules")
}

func (r *request) scheduleName() string { return r.PathValue("schedule") }

func (r *request) describeSchedule(err error, verb string) error {
	return describe(err, "%s the schedule %.130q", verb, r.scheduleName())
}

func (r *request) schedule() (transport.TextScheduleReport, error) {
	report, err := r.allSchedules().Find(r.Context(), r.scheduleName())
	return report.WithText(), r.describeSchedule(err, "show")
}

// scheduleBody is a schedule's fields, and which of them were given.
type scheduleBody struct {
	transport.Schedule
	Text string `json:"body"`

	given []transport.ScheduleField
}

func (b *scheduleBody) UnmarshalJSON(text []byte) error {
	type plain scheduleBody // which lacks this method
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	var given map[transport.ScheduleField]json.RawMessage
	if err := cmp.Or(decoder.Decode((*plain)(b)), json.Unmarshal(text, &given)); err != nil {
		return err
	}
	const binaryBody = "bodyBase64"
	switch {
	case given[binaryBody] == nil:
		b.Body = []byte(b.Text)
	case given[transport.FieldBody] != nil:
		return invalid("give either body or %s", binaryBody)
	default:
		given[transport.FieldBody] = given[binaryBody]
	}
	// The name and the topic are no changes: they must be the schedule's own.
	for _, other := range []transport.ScheduleField{binaryBody, "name", "topic"} {
		delete(given, other)
	}
	b.given = slices.Sorted(maps.Keys(given))
	return nil
}

// takeName gives the body the name that is in the path.
func (b *scheduleBody) takeName(name string) error {
	if b.Name != "" && b.Name != name {
		return invalid("the body has the name %.130q, and the path another", b.Name)
	}
	b.Name = name
	return nil
}

func (r *request) addSchedule(body scheduleBody) (shown transport.TextScheduleReport, _ error) {
	if err := body.takeName(r.scheduleName()); err != nil {
		return shown, err
	}
	report, err := r.allSchedules().Add(r.Context(), body.Schedule)
	return report.WithText(), r.describeSchedule(err, "add")
}

func (r *request) setSchedule(body scheduleBody) (shown transport.TextScheduleReport, _ error) {
	if err := body.takeName(r.scheduleName()); err != nil {
		return shown, err
	}
	report, err := r.allSchedules().Set(r.Context(), transport.ScheduleChange{Schedule: body.Schedule, Fields: body.given})
	return report.WithText(), r.describeSchedule(err, "set")
}

func (r *request) pauseSchedule(struct{}) (struct{}, error) {
	return struct{}{}, r.describeSchedule(r.allSchedules().Pause(r.Context(), r.scheduleName(), true), "pause")
}

func (r *request) resumeSchedule(struct{}) (struct{}, error) {
	return struct{}{}, r.describeSchedule(r.allSchedules().Pause(r.Context(), r.scheduleName(), false), "resume")
}

func (r *request) runSchedule(struct{}) (transport.ScheduleReceipt, error) {
	receipt, err := r.allSchedules().Run(r.Context(), r.scheduleName())
	return receipt, r.describeSchedule(err, "run")
}

func (r *request) deleteSchedule(struct{}) (struct{}, error) {
	return struct{}{}, r.describeSchedule(r.allSchedules().Delete(r.Context(), r.scheduleName()), "delete")
}
