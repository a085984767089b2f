package core

import (
	"cmp"
	"errors"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	maxQueryMessages = 64
	maxQueryBytes    = record.MaxBodyBytes
)

// RecordRequest names a record by the position in its offset id.
type RecordRequest struct {
	Position int64
	Topic    string // may be empty
}

// GetRecord returns one record.
var GetRecord = declare(Spec{Name: "get record", Class: Repeatable, Metric: metrics.Query}, mayGetRecord, inline((*call).getRecord))

func mayGetRecord(u *auth.User, r RecordRequest) error {
	if r.Topic == "" {
		return nil
	}
	return u.MayRead(r.Topic)
}

func (c *call) getRecord(r RecordRequest) ([]byte, error) {
	return c.recordAt(r.Position, (*auth.User).MayRead)
}

// recordAt returns a record, if the caller has a right to its topic. Anyone can guess a
// position, so the right goes by the record that is there, whatever the request says.
// And the answer is the same for a record that is another's and one that is not there.
func (c *call) recordAt(position int64, right func(*auth.User, string) error) ([]byte, error) {
	// Clients expect a position with no record to have the code ReplySystemError.
	raw, err := c.state.View().RecordAt(position)
	missing := errors.Is(err, command.ErrNotFound)
	switch {
	case c.isRestricted() && (missing || err == nil && right(c.user, topicOf(raw)) != nil):
		return nil, transport.Errorf(transport.ReplySystemError,
			"no message that the user %q has this right to starts at position %d of the commit log", c.user.Name, position)
	case missing:
		return nil, transport.Errorf(transport.ReplySystemError, "%v", err)
	}
	return raw, err
}

func (c *call) isRestricted() bool { return c.user != nil && !c.user.Admin }

// topicOf returns the topic that a stored record is in or, if it is parked, is bound for.
func topicOf(raw []byte) string {
	r, _, _ := record.Decode(raw) // it has passed its checksum
	if isParked(&r) {
		return cmp.Or(r.Properties.Get(record.PropertyRealTopic), r.Topic)
	}
	return r.Topic
}

func isParked(r *record.Record) bool {
	return r.Topic == transport.ScheduleTopic || r.Topic == transport.TimerTopic
}

// messageAt returns the message at an offset, if the queue holds that offset.
func (l *leader) messageAt(queue command.QueueID, offset int64) (r record.Record, found bool, err error) {
	page, err := l.state.View().Read(fsm.ReadRequest{Queue: queue, From: offset, MaxMessages: 1})
	if err != nil || len(page.Records) == 0 {
		return r, false, err
	}
	r, _, err = record.Decode(page.Records)
	return r, err == nil, err
}

// timeAt returns when a message entered a queue, or zero if it is not there.
func (l *leader) timeAt(queue command.QueueID, offset int64) (time.Time, error) {
	r, found, err := l.messageAt(queue, offset)
	if !found {
		return time.Time{}, unlessGone(err)
	}
	return time.UnixMilli(r.StoreMillis), nil
}

// KeyRequest asks for the messages with a key that were stored between two Unix times.
type KeyRequest struct {
	Topic       string
	Key         string // a unique key, or a business key
	MaxMessages int32
	FromMillis  int64
	UntilMillis int64
}

// KeyReply has the records that fit one reply, and the positions of the rest.
type KeyReply struct {
	Records []byte
	Omitted []int64

	// The index reaches this far.
	IndexedMillis, IndexedPosition int64
}

// FindByKey returns the messages with a key, and fails if there are none.
var FindByKey = declare(Spec{Name: "find by key", Class: Repeatable, Metric: metrics.Query},
	func(u *auth.User, r KeyRequest) error { return u.MayRead(r.Topic) }, inline((*call).findByKey))

func (c *call) findByKey(r KeyRequest) (reply KeyReply, _ error) {
	matches, err := c.state.View().KeyMatches(fsm.KeyQuery{
		Topic: r.Topic, Key: r.Key, FromMillis: r.FromMillis, UntilMillis: r.UntilMillis, MaxMessages: int(min(r.MaxMessages, maxQueryMessages)),
	})
	if err != nil {
		return reply, err
	}
	for _, match := range matches {
		if len(reply.Records) > 0 && len(reply.Records)+match.Bytes > maxQueryBytes {
			reply.Omitted = append(reply.Omitted, match.Position)
			continue
		}
		raw, err := c.state.View().RecordAt(match.Position)
		if err != nil && !errors.Is(err, command.ErrNotFound) { // retention may have just removed it
			return reply, err
		}
		reply.Records = append(reply.Records, raw...)
	}
	if len(reply.Records) == 0 {
		return reply, transport.Errorf(transport.ReplyNotFound, "no message in %q has the key %.100q in that time", r.Topic, r.Key)
	}
	progress := c.state.View().Progress()
	reply.IndexedMillis, reply.IndexedPosition = progress.Time.UnixMilli(), progress.LogEnd
	return reply, nil
}
