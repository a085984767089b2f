package http

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/transport"
)

func (r *request) deadLetters() (transport.DeadLetterPage, error) {
	limit, err := r.limit()
	if err != nil {
		return transport.DeadLetterPage{}, err
	}
	group := r.PathValue("group")
	askPage := func(cursor string, limit int) fanout.Ask[transport.DeadLetterPage] {
		return forward.Ask(r.caller, core.ListDeadLetters, core.DeadLettersRequest{Group: group, Paging: core.Paging{Limit: int32(limit), Cursor: cursor}})
	}
	page, err := fanout.DeadLetters(r.Context(), r.caller.BrokersWithMessages, r.FormValue("cursor"), limit, askPage)
	return page, describe(err, "list the dead letters of %.130q", group)
}

type resendBody struct {
	ID string `json:"id"`
}

type resent struct {
	Sent bool `json:"sent"` // false if it had been sent again before
}

func (r *request) resend(body resendBody) (resent, error) {
	letter := core.DeadLetterRequest{Group: r.PathValue("group"), ID: body.ID}
	sent, err := fanout.ChangeLetter(r.Context(), r.caller.BrokersWithMessages, letter.ID, forward.Ask(r.caller, core.Resend, letter))
	return resent{sent}, describe(err, "send %.60q to %.130q again", letter.ID, letter.Group)
}
