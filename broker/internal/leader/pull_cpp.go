package leader

import (
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
)

// resetNoticeLead is how far a notice of a reset goes ahead of the pull's reply.
// The client handles the two on different threads. If the reply won, the client
// would pull again, be sent a second notice, and go back a second time.
const resetNoticeLead = time.Second

// adaptToCPP readies the answer to a pull by the C++ client.
func (p *pull) adaptToCPP(code transport.Code, page *fsm.Page) (err error) {
	// Told that its offset has moved, a push consumer pulls from the new one but
	// goes on committing the old, so it would never be seen to follow a reset.
	h := &p.header
	if code == transport.ReplyOffsetMoved && h.Flags&transport.PullCommits != 0 && h.CommitOffset != page.Next {
		_ = p.client.outlet.Notify(transport.NewResetNotice(h.Group, p.wireQueue(p.queue), page.Next)) // its next pull brings another
		select {
		case <-time.After(resetNoticeLead):
		case <-p.client.ctx.Done():
		}
	}
	// It sends a failed message back to the host in the record, and drops it if
	// that fails. The node that led when it was stored may be gone for good.
	page.Records, err = transport.WithStoreHost(page.Records, p.term.Host())
	return err
}
