package remoting

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

func viewMessage(r *request, h *wire.ViewMessageHeader) {
	call(r, core.GetRecord, core.RecordRequest(*h), asBytes)
}

func queryByKey(r *request, h *wire.QueryByKeyHeader) {
	if r.mayAskTwice() {
		call(r, core.FindByKeyOnce, core.Numbered[core.KeyRequest]{Request: core.KeyRequest(*h), Number: r.frame.Opaque}, asKeyReply)
	} else {
		call(r, core.FindByKey, core.KeyRequest(*h), asKeyReply)
	}
}

func asKeyReply(r *request, found core.KeyReply) {
	indexed := wire.QueryByKeyReply{IndexedMillis: found.IndexedMillis, IndexedPosition: found.IndexedPosition}
	r.succeed(&wire.PartialQueryReply{QueryByKeyReply: indexed, Omitted: found.Omitted}, found.Records)
}

func pendingOf(h *wire.PendingHeader) core.PendingRequest {
	return core.PendingRequest{
		Selector: core.Selector(h.Selector), FromMillis: h.FromMillis, UntilMillis: h.UntilMillis, Paging: core.Paging{Limit: h.Limit, Cursor: h.Cursor},
		KeyPrefix: h.KeyPrefix, Tag: h.Tag, CountOnly: h.CountOnly,
	}
}

func listPending(r *request, h *wire.PendingHeader) { call(r, core.ListPending, pendingOf(h), asJSON) }

func countPending(r *request, h *wire.PendingHeader) {
	call(r, core.CountPending, pendingOf(h), func(r *request, count int64) {
		asJSON(r, transport.PendingPage{Messages: []transport.PendingMessage{}, Count: count})
	})
}

func reportTopics(r *request, h *wire.OverviewHeader) {
	if h.Name != "" {
		call(r, core.ReportTopic, h.Name, asJSON)
	} else {
		call(r, core.ReportTopics, h.After, asJSON)
	}
}

func reportGroups(r *request, h *wire.OverviewHeader) {
	if h.Name != "" {
		call(r, core.ReportGroup, h.Name, asJSON)
	} else {
		call(r, core.ReportGroups, h.After, asJSON)
	}
}

func life(r *request, h *wire.LifeHeader) {
	if which := (core.LifeRequest{Topic: h.Topic, Word: h.Word}); h.Limit == 0 {
		call(r, core.Life, which, asJSON)
	} else {
		call(r, core.Search, core.SearchLivesRequest{LifeRequest: which, Paging: core.Paging{Limit: h.Limit, Cursor: h.Cursor}}, asJSON)
	}
}

func forecast(r *request, h *wire.ForecastHeader) {
	call(r, core.Forecast, core.ForecastRequest(*h), asJSON)
}
