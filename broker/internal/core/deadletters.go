package core

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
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

// DeadLettersRequest asks for a page of a group's dead letters, the newest first.
type DeadLettersRequest struct {
	Group string
	Paging
}

// ListDeadLetters returns a page of dead letters.
var ListDeadLetters = declare(Spec{Name: "list dead letters", Class: Repeatable, Metric: metrics.Query},
	func(u *auth.User, r DeadLettersRequest) error { return u.MaySeeGroup(r.Group) }, asReport((*call).listDeadLetters))

func (c *call) listDeadLetters(r DeadLettersRequest) (page transport.DeadLetterPage, _ error) {
	queue, offset := int64(0), int64(math.MaxInt64)
	limit, err := r.parse(&queue, &offset)
	if queue < 0 || queue > math.MaxInt32 {
		err = r.errCursor()
	}
	if err := cmp.Or(checkGroup(r.Group), err); err != nil {
		return page, err
	}
	return c.letterPage(r.Group, letterCursor{int32(queue), offset}, limit)
}

func (l *leader) letterPage(group string, at letterCursor, limit int) (transport.DeadLetterPage, error) {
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
func (l *leader) messageBefore(queue command.QueueID, offset int64) (record.Record, bool, error) {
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
func (l *leader) resentAt(group string, letter *record.Record, maxBytes int) (time.Time, error) {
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
func (l *leader) newestWithKey(topic, key string, fromMillis int64, maxBytes int) ([]record.Record, error) {
	raw, err := l.state.View().RecordsByKey(fsm.KeyQuery{
		Topic: topic, Key: key, FromMillis: fromMillis, UntilMillis: math.MaxInt64, MaxMessages: maxCopies, MaxBytes: maxBytes,
	})
	if err != nil {
		return nil, err
	}
	return record.DecodeAll(raw)
}
