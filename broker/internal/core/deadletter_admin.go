package core

import (
	"cmp"
	"errors"
	"strconv"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// DeadLetterRequest names a dead letter by its offset id, or by its unique key for the newest that has it.
type DeadLetterRequest struct {
	Group, ID string
}

// Resend copies a dead letter to its group's retry topic, which no other group reads. It
// returns false, and does nothing, if the letter has been sent again before.
var Resend = declare(Spec{Name: "resend", Class: Change},
	func(u *auth.User, r DeadLetterRequest) error { return u.MayManageGroup(r.Group) }, afterBarrier((*call).resend))

func (c *call) resend(r DeadLetterRequest) (sent bool, _ error) {
	if err := checkGroup(r.Group); err != nil {
		return false, err
	}
	letter, err := c.findLetter(r.Group, r.ID)
	if err != nil {
		return false, err
	}
	resend, err := c.resendOf(r.Group, &letter)
	if err != nil {
		return false, err
	}
	result, err := c.log.Apply(resend)
	if err != nil || result.Count == 0 {
		return false, err
	}
	c.audit("sent a dead letter again", zap.String("group", r.Group), zap.String("letter", letter.ID()))
	return true, nil
}

// resendOf returns the command that sends a letter again. If that has been done, the
// command has no copy, and sees to it that the letter no longer counts as waiting.
func (c *call) resendOf(group string, letter *record.Record) (*command.Resend, error) {
	resend := &command.Resend{Queue: queueOfRecord(letter), Offset: letter.QueueOffset}
	if resent, err := c.resentAt(group, letter, maxQueryBytes); err != nil || !resent.IsZero() {
		return resend, err
	}
	resend.Copy = *c.freshCopy(group, letter)
	return resend, c.checkRoom()
}

func (l *leader) findLetter(group, id string) (record.Record, error) {
	topic := transport.DeadLetterPrefix + group
	if r, err := l.recordNamed(id); unlessGone(err) != nil || err == nil && r.Topic == topic {
		return r, err
	}
	letters, err := l.newestWithKey(topic, id, 0, maxQueryBytes)
	for _, r := range letters {
		if r.Properties.Get(record.PropertyUniqueKey) == id {
			return r, nil
		}
	}
	return record.Record{}, cmp.Or(unlessGone(err),
		transport.Errorf(transport.ReplyNotFound, "the group %q has no dead letter with the id %.60q", group, id))
}

func (l *leader) freshCopy(group string, letter *record.Record) *command.Send {
	mark := max(l.cluster.Now().UnixMilli(), resentMillis(letter)+1)
	properties := letter.Properties.
		With(record.PropertyResent, strconv.FormatInt(mark, 10)).
		With(record.PropertyRetryTopic, originTopic(letter))
	send := &command.Send{
		SysFlag:    letter.SysFlag & keptSysFlags,
		BornMillis: letter.BornMillis,
		BornHost:   letter.BornHost,
		Messages:   []command.Message{{Flag: letter.Flag, Properties: properties, Body: letter.Body}},
	}
	addressRetry(send, group, false)
	return send
}

// deletionQuota is what one request deletes of a group's dead letters.
var deletionQuota = command.Quota{Messages: 1024, Bytes: 2 << 20}

// DeleteLettersRequest names one dead letter, or all.
type DeleteLettersRequest struct {
	DeadLetterRequest

	// All asks for the oldest of the letters that were stored before a Unix
	// time, or by now if that is 0. It is repeated until none is deleted.
	All          bool
	BeforeMillis int64
}

// DeleteLettersReply counts one step of a deletion.
type DeleteLettersReply struct {
	Deleted      int32
	BeforeMillis int64 // for the next request, so that newer letters are spared
}

// DeleteDeadLetters deletes some of a group's dead letters.
var DeleteDeadLetters = declare(Spec{Name: "delete dead letters", Class: Change},
	func(u *auth.User, r DeleteLettersRequest) error { return u.MayManageGroup(r.Group) }, afterBarrier((*call).deleteDeadLetters))

func (c *call) deleteDeadLetters(r DeleteLettersRequest) (reply DeleteLettersReply, _ error) {
	if err := checkGroup(r.Group); err != nil {
		return reply, err
	}
	if r.All == (r.ID != "") {
		return reply, invalidf("give either the id of a dead letter, or all")
	}
	r.BeforeMillis = cmp.Or(r.BeforeMillis, c.state.View().Progress().Time.UnixMilli()+1)
	step, err := c.lettersToDelete(r)
	if err != nil || step == nil {
		return reply, err
	}
	result, err := c.log.Apply(step)
	if err != nil {
		return reply, err
	}
	c.audit("an operator has deleted dead letters", zap.String("group", r.Group), zap.Int("letters", result.Count))
	return DeleteLettersReply{Deleted: int32(result.Count), BeforeMillis: r.BeforeMillis}, nil
}

// lettersToDelete returns the next step of a deletion, or nil if none is left.
func (l *leader) lettersToDelete(r DeleteLettersRequest) (*command.DeleteDeadLetters, error) {
	if !r.All {
		letter, err := l.findLetter(r.Group, r.ID)
		return &command.DeleteDeadLetters{Queue: queueOfRecord(&letter), From: letter.QueueOffset, Until: letter.QueueOffset + 1, Quota: deletionQuota}, err
	}
	t, exists := l.state.View().Topic(transport.DeadLetterPrefix + r.Group)
	if !exists {
		_, err := l.state.View().Group(r.Group)
		return nil, err
	}
	for id := range max(t.ReadQueues, t.WriteQueues) {
		queue := command.QueueID{Topic: t.Name, ID: id}
		bounds, boundsErr := l.state.View().Bounds(queue)
		until, err := l.state.View().OffsetAt(queue, r.BeforeMillis)
		if err := errors.Join(boundsErr, err); err != nil {
			return nil, err
		} else if until > bounds.Min {
			return &command.DeleteDeadLetters{Queue: queue, Until: until, Quota: deletionQuota}, nil
		}
	}
	return nil, nil
}
