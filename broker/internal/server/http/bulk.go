package http

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/duration"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/transport"
)

// bulkBody starts a bulk change. It has a filter or All, and exactly one of the last four fields.
type bulkBody struct {
	ID string `json:"id"`
	filter
	All bool `json:"all"`

	Cancel bool      `json:"cancel"`
	By     string    `json:"by"`
	After  string    `json:"after"`
	At     time.Time `json:"at"`
}

func (b bulkBody) parse(topic string) (change core.BulkChangeRequest, err error) {
	change = core.BulkChangeRequest{BulkChangeID: core.BulkChangeID{Topic: topic, ID: cmp.Or(b.ID, rand.Text())}, Cancel: b.Cancel}
	if b.All != (b.filter == filter{}) {
		return change, invalid("give either all, or some of key, keyPrefix, tag, from and until")
	}
	if change.Filter, err = b.filter.parse(); err != nil {
		return change, err
	}
	switch hasTime := b.After != "" || !b.At.IsZero(); {
	case b.Cancel && b.By == "" && !hasTime:
	case !b.Cancel && b.By == "" && hasTime:
		change.AfterMillis, change.AtMillis, err = moveBody{After: b.After, At: b.At}.when()
	case !b.Cancel && b.By != "" && !hasTime:
		shift, err := duration.ParseSigned(b.By)
		if change.ShiftMillis = shift.Milliseconds(); err != nil || change.ShiftMillis == 0 {
			return change, invalid(`by is %.40q; it must be a shift of a millisecond or more, such as "1h30m" or "-2d"`, b.By)
		}
	default:
		err = invalid("give exactly one of cancel, by, after and at")
	}
	return change, err
}

func (r *request) startBulkChange(body bulkBody) (transport.BulkChange, error) {
	topic, err := r.topicName()
	if err != nil {
		return transport.BulkChange{}, err
	}
	change, err := body.parse(topic)
	if err != nil {
		return transport.BulkChange{}, err
	}
	parts, err := fanout.Call[transport.BulkChange]{
		Brokers: r.caller.BrokersWithMessages,
		Ask:     forward.Ask(r.caller, core.StartBulkChange, change),
		Changed: func(transport.BulkChange) bool { return true },
	}.Run(r.Context())
	return merge.BulkChange(parts), describe(err, "start the bulk change %.60q in %q", change.ID, topic)
}

func (r *request) runningBulkChanges() ([]string, error) {
	topic, err := r.topicName()
	if err != nil {
		return nil, err
	}
	answers, err := forward.FanOut(r.Context(), r.caller, core.ListBulkChanges, topic)
	ids := merge.Concat(answers)
	slices.Sort(ids)
	return list(slices.Compact(ids)), describe(err, "list the bulk changes in %q", topic)
}

func (r *request) bulkChange() (transport.BulkChange, error) {
	topic, err := r.topicName()
	if err != nil {
		return transport.BulkChange{}, err
	}
	which := core.BulkChangeID{Topic: topic, ID: r.PathValue("id")}
	// Without a Raft group's part, the rest could be taken for done.
	parts, err := forward.FanOut(fanout.AllowPartial(r.Context(), nil), r.caller, core.ReportBulkChange, which)
	return merge.BulkChange(parts), describe(err, "follow the bulk change %.60q in %q", which.ID, topic)
}
