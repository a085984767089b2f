package leader

import (
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// resetNoticeLead is how far a notice of a reset goes ahead of the pull's reply.
// The client handles the two on different threads. If the reply won, the client
// would pull again, be sent a second notice, and go back a second time.
const resetNoticeLead = time.Second

// adapt readies the answer to a pull for the faults of some clients.
func (p *pull) adapt(code transport.Code, page *fsm.Page) (err error) {
	// These send a failed message back to the host in its record. The node that led
	// when it was stored may be gone for good. C++ then drops the message, and an
	// orderly consumer of Go v2.1.2 never gets past it.
	usesStoreHost := false
	switch {
	case p.request.Language() == remoting.LanguageCPP:
		p.announceReset(code, page.Next)
		usesStoreHost = true
	case p.request.Language() == remoting.LanguageGo && !p.request.IsFromTminus() && len(page.Records) > 0:
		usesStoreHost, err = p.state.View().HoldsLocks(p.header.Group)
	}
	if usesStoreHost {
		page.Records, err = record.WithStoreHost(page.Records, p.term.Host())
	}
	return err
}

// announceReset is for a C++ push consumer. Told that its offset has moved, it pulls from the
// new one but goes on committing the old, so it would never be seen to follow a reset.
func (p *pull) announceReset(code transport.Code, offset int64) {
	h := &p.header
	if code != transport.ReplyOffsetMoved || h.Flags&remoting.PullCommits == 0 || h.CommitOffset == offset {
		return
	}
	_ = p.client.notifier.Notify(remoting.NewResetNotice(h.Group, p.wireQueue(p.queue), offset)) // its next pull brings another
	select {
	case <-time.After(resetNoticeLead):
	case <-p.client.ctx.Done():
	}
}
