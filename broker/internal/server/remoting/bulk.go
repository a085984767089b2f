package remoting

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

func startBulkChange(r *request, h *wire.StartBulkChangeHeader) {
	call(r, core.StartBulkChange, core.BulkChangeRequest{
		BulkChangeID: core.BulkChangeID(h.BulkChangeHeader),
		Filter:       core.Filter{Key: h.Key, KeyPrefix: h.KeyPrefix, Tag: h.Tag, FromMillis: h.FromMillis, UntilMillis: h.UntilMillis},
		Cancel:       h.Cancel, ShiftMillis: h.ShiftMillis, AfterMillis: h.AfterMillis, AtMillis: h.AtMillis,
	}, asJSON)
}

func reportBulkChange(r *request, h *wire.BulkChangeHeader) {
	call(r, core.ReportBulkChange, core.BulkChangeID(*h), asJSON)
}
