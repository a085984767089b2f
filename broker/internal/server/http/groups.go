package http

import (
	"context"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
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

// changeEverywhere has every Raft group make a change that is safe to repeat.
func changeEverywhere[A any](r *request, op *core.Operation[A, core.None], argument A) error {
	_, err := fanout.Call[core.None]{
		Brokers: r.caller.AllBrokers, Ask: forward.Ask(r.caller, op, argument), Changed: func(core.None) bool { return true },
	}.Run(r.Context())
	return err
}
