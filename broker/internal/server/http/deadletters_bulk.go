package http

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
)

// lettersAtOnce is how many of a selection are under way, and so share a sync.
const lettersAtOnce = 16

// letterLimits end a request before the server's timeout for its reply.
var letterLimits = limits{2 * maxRequestBytes, 50 * time.Second}

// letterSelection is some of a group's dead letters, or all that it has by now.
type letterSelection struct {
	IDs []string `json:"ids,omitempty"`
	All bool     `json:"all,omitempty"`
}

type changedLetters struct {
	Count    int      `json:"count"`
	NotFound []string `json:"notFound"` // the ids that no letter has, or has any more
}

func (r *request) resendLetters(which letterSelection) (changedLetters, error) {
	group := r.PathValue("group")
	all := func(broker string) fanout.Step {
		next := &core.ResendAllRequest{Group: group}
		return func(ctx context.Context) (int, bool, error) {
			reply, err := forward.Ask(r.caller, core.ResendAll, *next)(ctx, broker)
			next = reply.Next
			return reply.Sent, next != nil, err
		}
	}
	one := func(id string) fanout.Ask[bool] {
		return forward.Ask(r.caller, core.Resend, core.DeadLetterRequest{Group: group, ID: id})
	}
	changed, err := r.changeLetters(which, all, one)
	return changed, describe(err, "send dead letters to %.130q again", group)
}

func (r *request) deleteLetters(which letterSelection) (changedLetters, error) {
	group := r.PathValue("group")
	all := func(broker string) fanout.Step {
		next := core.DeleteLettersRequest{DeadLetterRequest: core.DeadLetterRequest{Group: group}, All: true}
		return func(ctx context.Context) (int, bool, error) {
			reply, err := forward.Ask(r.caller, core.DeleteDeadLetters, next)(ctx, broker)
			next.BeforeMillis = reply.BeforeMillis
			return int(reply.Deleted), reply.Deleted > 0, err
		}
	}
	one := func(id string) fanout.Ask[bool] {
		ask := forward.Ask(r.caller, core.DeleteDeadLetters, core.DeleteLettersRequest{DeadLetterRequest: core.DeadLetterRequest{Group: group, ID: id}})
		return func(ctx context.Context, broker string) (bool, error) {
			reply, err := ask(ctx, broker)
			return reply.Deleted > 0, err
		}
	}
	changed, err := r.changeLetters(which, all, one)
	return changed, describe(err, "delete dead letters of %.130q", group)
}

func (r *request) changeLetters(which letterSelection, all func(broker string) fanout.Step, one func(id string) fanout.Ask[bool]) (changed changedLetters, err error) {
	changed.NotFound = []string{}
	switch {
	case which.All == (len(which.IDs) > 0):
		return changed, invalid(`give either "ids" or "all": true`)
	case len(which.IDs) > maxLimit:
		return changed, invalid("there are %d ids; give at most %d in one request", len(which.IDs), maxLimit)
	case which.All:
		changed.Count, err = fanout.InSteps(r.Context(), r.caller.BrokersWithMessages, false, all)
		return changed, err
	}
	done, missing := make([]bool, len(which.IDs)), make([]bool, len(which.IDs))
	var changing errgroup.Group
	changing.SetLimit(lettersAtOnce)
	for i, id := range which.IDs {
		changing.Go(func() (err error) {
			done[i], err = fanout.ChangeLetter(r.Context(), r.caller.BrokersWithMessages, id, one(id))
			if missing[i] = errors.Is(err, outcome.ErrNotFound); missing[i] {
				return nil
			}
			return err
		})
	}
	err = changing.Wait()
	for i, id := range which.IDs {
		if done[i] {
			changed.Count++
		} else if missing[i] {
			changed.NotFound = append(changed.NotFound, id)
		}
	}
	if err != nil && changed.Count > 0 {
		err = outcome.Mark(errors.New(err.Error()), outcome.ErrUnknown) // a refusal would say that nothing has changed
	}
	return changed, err
}
