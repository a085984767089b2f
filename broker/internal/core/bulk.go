package core

import (
	"cmp"
	"crypto/rand"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// bulkWait is how long a reply is held for a bulk change to end. So a small one
// takes one request, and a caller that follows a large one needs no timer.
const bulkWait = time.Second

// Filter picks those of a topic's pending messages that meet all of its conditions.
type Filter struct {
	Key         string
	KeyPrefix   string
	Tag         string
	FromMillis  int64 // due at or after this Unix time
	UntilMillis int64 // and before this one, unless it is 0
}

func (f Filter) check() error {
	switch longest := max(len(f.Key), len(f.KeyPrefix), len(f.Tag)); {
	case longest > record.MaxPropertiesBytes:
		return invalidf("a key, key prefix or tag has %d bytes; the limit is %d", longest, record.MaxPropertiesBytes)
	case strings.Contains(f.KeyPrefix, " "):
		return invalidf("the key prefix %.100q contains a space, which no key does", f.KeyPrefix)
	case f.UntilMillis != 0 && f.UntilMillis < f.FromMillis:
		return invalidf("the range of due times ends before it starts; swap its ends")
	}
	_, err := Selector{Key: f.Key}.checked()
	return err
}

// BulkChangeID names a bulk change.
type BulkChangeID struct {
	Topic string
	ID    string // chosen by the caller; a start that repeats one changes nothing
}

// BulkChangeRequest cancels or moves any number of pending messages.
type BulkChangeRequest struct {
	BulkChangeID
	Filter Filter

	// At most one of these is set. With none, the messages are due now.
	Cancel                             bool
	ShiftMillis, AfterMillis, AtMillis int64
}

// These start a bulk change, and say how far one has come. Both reply when it is
// done, or after [bulkWait].
var (
	StartBulkChange = declare(Spec{Name: "start bulk change", Class: Idempotent},
		func(u *auth.User, r BulkChangeRequest) error { return u.MaySend(r.Topic) }, (*call).startBulkChange)
	ReportBulkChange = declare(Spec{Name: "report bulk change", Class: Repeatable},
		func(u *auth.User, r BulkChangeID) error { return u.MaySeeTopic(r.Topic) }, afterBarrier((*call).reportBulkChange))
)

// ListBulkChanges returns the ids of those that are running in a topic.
var ListBulkChanges = declare(Spec{Name: "list bulk changes", Class: Repeatable}, (*auth.User).MaySeeTopic,
	asReport(func(c *call, topic string) ([]string, error) { return c.state.View().RunningBulkChanges(topic) }))

func (c *call) startBulkChange(r BulkChangeRequest, reply *transport.BulkChange) error {
	if err := cmp.Or(r.Filter.check(), checkIdempotencyKey(r.ID)); err != nil {
		return err
	}
	if limit := c.maxDelay().Milliseconds(); r.ShiftMillis > limit || r.ShiftMillis < -limit {
		return invalidf("the shift is %d ms; timerMaxDelaySec allows at most %d s either way", r.ShiftMillis, c.config.MaxDelaySeconds)
	}
	to, err := c.delayOfMove(AmendRequest{AfterMillis: r.AfterMillis, AtMillis: r.AtMillis})
	if err != nil {
		return err
	}
	start := &command.StartBulkChange{
		Topic: r.Topic, ID: r.ID, Filter: command.Filter(r.Filter),
		Cancel: r.Cancel, Shift: time.Duration(r.ShiftMillis) * time.Millisecond, To: to,
	}
	return c.proposeAndContinue(start, func() (err error) {
		c.audit("a bulk change has started", zap.String("topic", r.Topic), zap.String("id", r.ID), zap.Bool("cancel", r.Cancel))
		*reply, err = c.awaitStarted(r.BulkChangeID, time.After(bulkWait))
		return err
	})
}

func (c *call) reportBulkChange(r BulkChangeID) (transport.BulkChange, error) {
	return c.awaitBulkChange(r, time.After(bulkWait))
}

// awaitBulkChange reports on a bulk change once it is done, or the timeout or the session's end has come.
func (c *call) awaitBulkChange(r BulkChangeID, timeout <-chan time.Time) (transport.BulkChange, error) {
	for {
		changed := c.state.WatchBulkChanges()
		if report, err := c.state.View().BulkChange(r.Topic, r.ID); err != nil || report.Done {
			return report, err
		}
		select {
		case <-changed:
			continue
		case <-timeout:
		case <-c.session.Done():
		}
		return c.state.View().BulkChange(r.Topic, r.ID)
	}
}

// awaitStarted is awaitBulkChange for the call that has started it, which no failure can refuse any more.
func (c *call) awaitStarted(r BulkChangeID, timeout <-chan time.Time) (transport.BulkChange, error) {
	report, err := c.awaitBulkChange(r, timeout)
	if err != nil {
		return report, ErrOutcomeUnknown
	}
	return report, nil
}

// amendInBulk carries out a cancel or move by key that is too large for one command, and waits for its end.
func (c *call) amendInBulk(a *command.Amend, reply *AmendReply) error {
	id := BulkChangeID{a.Topic, cmp.Or(a.IdempotencyKey, rand.Text())}
	start := &command.StartBulkChange{Topic: id.Topic, ID: id.ID, Filter: command.Filter{Key: a.Key}, Cancel: a.Cancel, To: a.To}
	result, err := c.log.Apply(start)
	if err := cmp.Or(err, result.Err); err != nil {
		return err
	}
	report, err := c.awaitStarted(id, nil)
	if err != nil || !report.Done {
		return ErrOutcomeUnknown
	}
	*reply = AmendReply{Changed: int(report.Changed), State: transport.StateCancelled, Due: report.Due}
	if report.Changed == 0 && report.TooLate > 0 {
		reply.State = transport.StateDelivered
	} else if report.Changed > 0 && !a.Cancel {
		reply.State = transport.StatePending
	}
	return nil
}
