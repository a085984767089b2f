package leader

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// maxLetterPageBytes ends a page early: describing a letter reads all of it.
	maxLetterPageBytes = 16 << 20
	// A property counts for more, so that its JSON fits a frame however it is escaped.
	propertyWeight = 8

	// listedCopyBytes bounds what a list reads of each letter's copies, beyond
	// the newest. That one settles it, unless several messages share an id.
	listedCopyBytes = 64 << 10
)

// letterCursor is a place in a dead-letter topic. The list goes on below its
// offset, and then with the next queue; only an operator would add one.
type letterCursor struct {
	queue  int32
	offset int64
}

func (c *call) deadLetters() error {
	var h remoting.DeadLettersHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	if err := transport.CheckGroup(h.Group); err != nil {
		return invalid(err)
	}
	from := letterCursor{offset: math.MaxInt64}
	if _, err := fmt.Sscanf(h.Cursor, cursorFormat, &from.queue, &from.offset); h.Cursor != "" && (err != nil || from.queue < 0) {
		return invalid(fmt.Errorf("the cursor %.60q is not one that a page gave", h.Cursor))
	}
	if h.Limit < 0 || h.Limit > maxPageMessages {
		return invalid(fmt.Errorf("the limit of a page is %d; it can be at most %d", h.Limit, maxPageMessages))
	}
	return query(c, func() (transport.DeadLetterPage, error) {
		return c.letterPage(h.Group, from, int(cmp.Or(h.Limit, defaultPageMessages)))
	})
}

func (l *Leader) letterPage(group string, at letterCursor, limit int) (transport.DeadLetterPage, error) {
	page, bytes := transport.DeadLetterPage{Letters: []transport.DeadLetter{}}, 0
	t, exists := l.state.View().Topic(transport.DeadLetterPrefix + group)
	if !exists {
		_, err := l.state.View().Group(group)
		return page, err
	}
	for ; at.queue < max(t.ReadQueues, t.WriteQueues); at = (letterCursor{at.queue + 1, math.MaxInt64}) {
		queue := command.QueueID{Topic: t.Name, ID: at.queue}
		for {
			r, found, err := l.messageBefore(queue, at.offset)
			if unlessGone(err) != nil {
				return page, err
			} else if !found {
				break
			}
			if len(page.Letters) == limit || bytes > maxLetterPageBytes {
				page.Next = fmt.Sprintf(cursorFormat, at.queue, r.QueueOffset+1)
				return page, nil
			}
			at.offset = r.QueueOffset
			resent, err := l.resentAt(group, &r, listedCopyBytes)
			if err != nil {
				return page, err
			}
			page.Letters, bytes = append(page.Letters, letterOf(&r, resent)), bytes+len(r.Body)+propertyWeight*len(r.Properties)
		}
	}
	return page, nil
}

// messageBefore returns the last message below an offset, in a queue that may have gaps.
func (l *Leader) messageBefore(queue command.QueueID, offset int64) (record.Record, bool, error) {
	for {
		before, found, err := l.state.View().OffsetBefore(queue, offset)
		if err != nil || !found {
			return record.Record{}, false, err
		}
		r, found, err := l.messageAt(queue, before)
		if err != nil || found && r.QueueOffset == before {
			return r, found, err
		}
		offset = before // it has just been removed
	}
}

func queueOfRecord(r *record.Record) command.QueueID {
	return command.QueueID{Topic: r.Topic, ID: r.QueueID}
}

func letterOf(r *record.Record, resent time.Time) transport.DeadLetter {
	return transport.DeadLetter{
		ID: r.Properties.Get(record.PropertyUniqueKey), OffsetID: r.ID(),
		Topic: originTopic(r),
		Tag:   r.Properties.Get(record.PropertyTags), Keys: keysOf(r), BodyBytes: len(r.Body),
		Failures: int(r.ReconsumeTimes), Died: time.UnixMilli(r.StoreMillis), Resent: resent,
	}
}

// resentAt returns when a dead letter was sent again, or zero.
//
// The copy and its retries are in the retry topic, with a later mark than the
// letter has. A life shows that mark, so it is preferred to the state's own time,
// which is a moment later but outlasts the copy. Version 1 stored only the mark.
func (l *Leader) resentAt(group string, letter *record.Record, maxBytes int) (time.Time, error) {
	applied, err := l.state.View().ResentAt(queueOfRecord(letter), letter.QueueOffset)
	if err != nil {
		return time.Time{}, unlessGone(err)
	}
	copies, err := l.newestWithKey(transport.RetryPrefix+group, letter.Properties.Get(record.PropertyUniqueKey), letter.StoreMillis, maxBytes)
	first := applied.Truncate(time.Millisecond)
	for _, r := range copies {
		mark := resentMillis(&r)
		isCopy := r.Position > letter.Position && mark > resentMillis(letter) && l.sameOrigin(&r, letter)
		if isCopy && (first.IsZero() || mark < first.UnixMilli()) {
			first = timeOf(mark)
		}
	}
	return first, unlessGone(err)
}

// newestWithKey returns the last few records with a unique key, the newest first.
func (l *Leader) newestWithKey(topic, key string, fromMillis int64, maxBytes int) ([]record.Record, error) {
	raw, err := l.state.View().RecordsByKey(fsm.KeyQuery{
		Topic: topic, Key: key, FromMillis: fromMillis, UntilMillis: math.MaxInt64, MaxMessages: maxCopies, MaxBytes: maxBytes,
	})
	if err != nil {
		return nil, err
	}
	return record.DecodeAll(raw)
}

// resend copies a dead letter to its group's retry topic, which no other reads.
func (c *call) resend() error {
	var h remoting.ResendHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	if err := transport.CheckGroup(h.Group); err != nil {
		return invalid(err)
	}
	return c.afterBarrier(func() error {
		letter, err := c.findLetter(h.Group, h.ID)
		if err != nil {
			return err
		}
		if resent, err := c.resentAt(h.Group, &letter, maxQueryBytes); err != nil {
			return err
		} else if !resent.IsZero() {
			return c.succeed(&remoting.ResendReply{Repeat: true}, nil)
		}
		resend := &command.Resend{Queue: queueOfRecord(&letter), Offset: letter.QueueOffset, Copy: *c.freshCopy(h.Group, &letter)}
		return c.store(resend, func(result command.Result) error {
			if result.Count == 0 {
				return c.succeed(&remoting.ResendReply{Repeat: true}, nil)
			}
			c.logger.Info("sent a dead letter again", zap.String("group", h.Group), zap.String("letter", letter.ID()), zap.Stringer("by", c.client.address))
			return c.succeed(new(remoting.ResendReply), nil)
		})
	})
}

func (l *Leader) findLetter(group, id string) (record.Record, error) {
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

func (l *Leader) freshCopy(group string, letter *record.Record) *command.Send {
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
