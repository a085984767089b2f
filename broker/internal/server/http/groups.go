package http

import (
	"context"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

func (r *request) groups() ([]transport.GroupReport, error) {
	answers, err := listAll(r, core.ReportGroups, func(g transport.GroupReport) string { return g.Name })
	return list(merge.Groups(answers)), describe(err, "list the groups")
}

func (r *request) group() (transport.GroupReport, error) { return r.reportGroup(r.Context()) }

func (r *request) reportGroup(ctx context.Context) (transport.GroupReport, error) {
	group, err := r.groupName()
	if err != nil {
		return transport.GroupReport{}, err
	}
	answers, err := forward.FanOut(ctx, r.caller, core.ReportGroup, group)
	return merge.Group(answers), describe(err, "describe the group %q", group)
}

// switchBody is also the reply. On is a pointer so that {} switches nothing off.
type switchBody struct {
	On *bool `json:"on"`
}

func (r *request) switchGroup(body switchBody) (switchBody, error) {
	if body.On == nil {
		return body, invalid("give on, as true or false")
	}
	// The operation would create a group whose name was mistyped.
	group, err := r.reportGroup(fanout.AllowPartial(r.Context(), nil))
	if err != nil {
		return body, err
	}
	err = changeEverywhere(r, core.PutGroup, core.GroupConfig{Name: group.Name, Enabled: *body.On})
	return body, describe(err, "switch the group %q", group.Name)
}

// changePolicy answers with the group as it then is.
func (r *request) changePolicy(change transport.PolicyChange) (transport.GroupReport, error) {
	group, err := r.groupName()
	if err != nil {
		return transport.GroupReport{}, err
	}
	if err := changeEverywhere(r, core.ChangePolicy, core.PolicyRequest{Group: group, Change: change}); err != nil {
		return transport.GroupReport{}, describe(err, "change the policy of %q", group)
	}
	report, err := r.group()
	if err != nil {
		return report, outcome.Mark(err, outcome.ErrUnknown) // any other failure would say that nothing has changed
	}
	return report, nil
}

type resetBody struct {
	Topic string `json:"topic"`
	To    string `json:"to"` // first, last or a time
}

func (r *request) resetGroup(body resetBody) (none struct{}, _ error) {
	which, err := r.groupIn(body.Topic)
	if err != nil {
		return none, err
	}
	reset := core.ResetRequest{GroupTopic: which, ToEnd: body.To == "last", Force: true}
	if body.To != "first" && body.To != "last" {
		to, err := parseTime(body.To)
		if err != nil {
			return none, invalid(`to must be "first", "last" or a time: %v`, err)
		}
		reset.Millis = max(millis.Ceil(to), 0)
	}
	return none, describe(changeEverywhere(r, core.Reset, reset), "reset %q in %q", which.Group, which.Topic)
}

type unsubscribeBody struct {
	Topic string `json:"topic"`
}

func (r *request) unsubscribe(body unsubscribeBody) (none struct{}, _ error) {
	which, err := r.groupIn(body.Topic)
	if err != nil {
		return none, err
	}
	return none, describe(changeEverywhere(r, core.Unsubscribe, which), "unsubscribe %q from %q", which.Group, which.Topic)
}

// groupIn pairs the group of the path with a topic of the body.
func (r *request) groupIn(topic string) (core.GroupTopic, error) {
	if err := transport.CheckTopic(topic); err != nil {
		return core.GroupTopic{}, invalid("%v", err)
	}
	group, err := r.groupName()
	return core.GroupTopic{Group: group, Topic: topic}, err
}

// changeEverywhere has every Raft group make a change that is safe to repeat.
func changeEverywhere[A, R any](r *request, op *core.Operation[A, R], argument A) error {
	_, err := fanout.Call[R]{Brokers: r.caller.AllBrokers, Ask: forward.Ask(r.caller, op, argument), Changed: func(R) bool { return true }}.Run(r.Context())
	return err
}
