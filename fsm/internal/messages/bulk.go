package messages

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// A bulk change scans its topic's pending messages while they go on being released and
// moved. Three rules make its counts exact all the same:
//
//   - It marks each message that it moves, and passes over those if it meets them again.
//   - A release counts as too late for each change that had yet to reach the message.
//   - A move that takes such a message behind a scan takes the scan back with it.

// StartBulkChange applies a [command.StartBulkChange].
func StartBulkChange(b *Batch, s *command.StartBulkChange) command.Result {
	t, err := b.LiveTopic(s.Topic)
	if err != nil {
		return command.Result{Err: err}
	}
	if b.hasBulkChange(t, s.ID) {
		return command.Result{}
	}
	if err := checkBulkChange(b, t, s); err != nil {
		return command.Result{Err: err}
	}
	c := BulkChange{ID: s.ID, topic: t.ID, filter: s.Filter, before: b.Log.End(), cancel: s.Cancel, shift: int64(s.Shift)}
	if !s.Cancel && s.Shift == 0 {
		_, due := b.dueTime(s.To)
		c.Due = max(due, b.Now)
	}
	b.Put(c.key(), c.Code)
	b.countBulkChanges(t, +1)
	return command.Result{}
}

func checkBulkChange(b *Batch, t *store.Topic, s *command.StartBulkChange) error {
	switch {
	case s.ID == "":
		return fmt.Errorf("%w bulk change: it has no id", command.ErrInvalid)
	case t.ID <= store.LastSystemTopicID:
		return errSystemTopic(t)
	case s.Shift.Abs() > command.MaxDelay:
		return fmt.Errorf("%w shift: it is more than ten years, which is the limit", command.ErrInvalid)
	case t.Options.BulkChanges >= command.MaxBulkChanges:
		return fmt.Errorf("%w request: %d bulk changes are running in %q, which is the limit; wait for one to end",
			command.ErrInvalid, t.Options.BulkChanges, t.Name)
	}
	return b.checkDelay(s.To)
}

func (b *Batch) hasBulkChange(t *store.Topic, id string) bool {
	_, found, err := FindBulkChange(b.Writes, b.Now, t.ID, id)
	return b.OK(err) && found
}

func (b *Batch) countBulkChanges(t *store.Topic, more int) {
	b.ChangeOptions(t, func(o *store.TopicOptions) { o.BulkChanges += more })
	b.Wake(store.BulkChangesSubject)
}

// StepBulkChange applies a [command.StepBulkChange].
func StepBulkChange(b *Batch, s *command.StepBulkChange) command.Result {
	t, err := b.LiveTopic(s.Topic)
	if err != nil {
		return command.Result{}
	}
	c := BulkChange{ID: s.ID, topic: t.ID}
	if !b.Get(c.key(), c.Code) {
		return command.Result{}
	}
	picked := b.scanBulkChange(&c, s.Quota)
	b.Each(picked, func(d *Delayed) { b.changeOne(&c, d) })
	c.Changed += int64(len(picked))
	if c.Done {
		b.Delete(c.key())
		b.DeleteAll(store.Prefixed(c.moved()))
		b.KeepReceipt(c.receipt(), c.Code)
		b.countBulkChanges(t, -1)
	} else {
		b.Put(c.key(), c.Code)
	}
	return command.Result{Count: len(picked)}
}

// scanBulkChange advances c as far as a quota goes, and returns the messages to change.
func (b *Batch) scanBulkChange(c *BulkChange, quota command.Quota) (picked []Delayed) {
	for spans := c.spans(); c.span < len(spans); c.span, c.next = c.span+1, "" {
		rest, stopped := spans[c.span], false
		if c.next != "" {
			rest.From = store.Key(c.next)
		}
		b.OK(store.Scan(b.Writes, rest, func(k store.Key, _ []byte) (bool, error) {
			if quota.Messages <= 0 || quota.Bytes <= 0 {
				c.next, stopped = string(k), true
				return false, nil
			}
			if d, picks := b.examine(c, IDOf(k), &quota); picks {
				picked = append(picked, d)
			}
			return b.Err == nil, nil
		}))
		if stopped {
			return picked
		}
	}
	c.Done = true
	return picked
}

// examine reports whether c is to change a pending message, and charges what it has read to a quota.
func (b *Batch) examine(c *BulkChange, id int64, quota *command.Quota) (d Delayed, picks bool) {
	if !b.isOpenTo(c, id) {
		quota.Spend(0)
		return d, false
	}
	d, found := b.Delayed(id)
	if !found {
		b.OK(fmt.Errorf("the index lacks the delayed message %d", id))
		return d, false
	}
	r, ok := b.Read(d.At)
	return d, ok && quota.SpendOn(&r, d.At.Size) && c.picks(&d, &r)
}

// isOpenTo reports whether a message was there when c began, and c has not moved it.
func (b *Batch) isOpenTo(c *BulkChange, id int64) bool {
	return id < c.before && (c.cancel || !b.Get(c.moved().Add(id), codec.Nothing))
}

func (c *BulkChange) picks(d *Delayed, parked *record.Record) bool {
	from, until := c.filter.DueRange()
	return from <= d.Due && d.Due < until && c.filter.Matches(parked.Properties)
}

func (b *Batch) changeOne(c *BulkChange, d *Delayed) {
	if c.cancel {
		b.Cancel(d)
		return
	}
	due := c.Due
	if c.shift != 0 {
		due = min(d.Due+c.shift, b.Now+int64(command.MaxDelay))
	}
	b.Put(c.moved().Add(d.ID), codec.Nothing) // first, or the move would take c's own scan back
	b.move(d, max(due, b.Now))
}

// awaiting returns the bulk changes that would change a pending message if they came to it now.
func (b *Batch) awaiting(d *Delayed) (changes []BulkChange) {
	running, err := RunningBulkChanges(b.Writes, b.TopicsByID.Get(d.topic))
	if !b.OK(err) {
		return nil
	}
	for _, c := range running {
		if !b.isOpenTo(&c, d.ID) {
			continue
		}
		if r, ok := b.Read(d.At); ok && c.picks(d, &r) {
			changes = append(changes, c)
		}
	}
	return changes
}

// noteTooLate precedes a message's release.
func (b *Batch) noteTooLate(d *Delayed) {
	for _, c := range b.awaiting(d) {
		c.TooLate++
		b.Put(c.key(), c.Code)
	}
}

// noteMoved follows a message's move.
func (b *Batch) noteMoved(d *Delayed) {
	for _, c := range b.awaiting(d) {
		if c.rewindTo(d) {
			b.Put(c.key(), c.Code)
		}
	}
}

// ForgetBulkChangesOf ends those of a topic that is being removed.
func (b *Batch) ForgetBulkChangesOf(t *store.Topic) {
	if t.Options.BulkChanges > 0 {
		b.DeleteAll(store.Prefixed(store.TopicPrefix(store.SpaceBulkChange, t.ID)))
		b.DeleteAll(store.Prefixed(store.TopicPrefix(store.SpaceBulkMoved, t.ID)))
		b.Wake(store.BulkChangesSubject)
	}
}
