package http

import (
	"strings"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/transport"
)

func (r *request) lives() ([]transport.Life, error) {
	page, err := r.searchPage("", transport.DefaultLifePage)
	return page.Lives, err
}

func (r *request) search() (transport.LifePage, error) {
	limit, err := r.limit()
	if err != nil {
		return transport.LifePage{}, err
	}
	return r.searchPage(r.FormValue("cursor"), limit)
}

func (r *request) searchPage(cursor string, limit int) (transport.LifePage, error) {
	which := core.LifeRequest{Topic: r.FormValue("topic"), Word: strings.TrimSpace(r.FormValue("q"))}
	if which.Word == "" {
		return transport.LifePage{}, invalid("q is empty; give a message's id or key")
	}
	askPage := func(cursor string, limit int) fanout.Ask[transport.LifePage] {
		return forward.Ask(r.caller, core.Search, core.SearchLivesRequest{LifeRequest: which, Paging: core.Paging{Limit: int32(limit), Cursor: cursor}})
	}
	page, err := fanout.Search(r.Context(), r.caller.BrokersWithMessages, cursor, limit, askPage)
	return page, describe(err, "look for %.60q", which.Word)
}
