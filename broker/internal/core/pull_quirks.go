package core

import (
	"time"

	"github.com/tminusmq/tminus/transport/record"
)

// Quirks are the faults of a client that its pulls must allow for. Its server knows which it has.
type Quirks struct {
	// ExpectsFewMessages keeps it to RocketMQ's limit. An application that asks
	// for more has never been given more, and may size its work by what it got.
	ExpectsFewMessages bool

	// DropsHeartbeats is for one that drops a heartbeat which falls due while another is
	// under way. The next is 30 s off, so the leader asks it for its subscriptions.
	DropsHeartbeats bool

	// SkipsAfterTimeout is for one that takes even a timeout for "no offset", and goes
	// on from the queue's end. Its first pull is moved back to its group's offset.
	SkipsAfterTimeout bool

	// CommitsOldOffset is for one that, told that its offset has moved, pulls from the new
	// one but goes on committing the old. It needs a notice to follow a reset.
	CommitsOldOffset bool

	// RereadsOffsetFile is for one that, as a member of a broadcast, drops a queue whose offset has
	// moved, and takes it up again from a file that may lack the move. It is told only where to pull next.
	RereadsOffsetFile bool

	// These are for one that sends a failed message back to the host in its record, always
	// or as an orderly consumer. The node that led when it was stored may be gone for
	// good, so the record is made to name the present leader.
	UsesStoreHost, UsesStoreHostIfOrderly bool
}

// resetNoticeLead is how far a notice of a reset goes ahead of the pull's reply.
// The client handles the two on different threads. If the reply won, the client
// would pull again, be sent a second notice, and go back a second time.
const resetNoticeLead = time.Second

func (p *pull) adaptReply() (err error) {
	if p.Quirks.CommitsOldOffset && p.reply.Outcome == PullOffsetMoved && p.Commit != nil && *p.Commit != p.reply.Next {
		_ = p.session.notifier.Notify(Notice{Reset: &ResetNotice{p.Group, p.Queue, p.reply.Next}}) // its next pull brings another
		select {
		case <-time.After(resetNoticeLead):
		case <-p.session.Done():
		}
	}
	usesStoreHost := p.Quirks.UsesStoreHost
	if p.Quirks.UsesStoreHostIfOrderly && len(p.reply.Records) > 0 {
		usesStoreHost, err = p.state.View().HoldsLocks(p.Group)
	}
	if usesStoreHost {
		p.reply.Records, err = record.WithStoreHost(p.reply.Records, p.log.Host())
	}
	return err
}
