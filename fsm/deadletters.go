package fsm

import (
	"fmt"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// A dead letter waits for an operator, who sends it again or deletes it. That can
// happen in any order, so a queue of dead letters may have gaps.

// letterOwner returns the group whose dead letters the topic holds, if it does.
func (t *topic) letterOwner() (group string, isLetter bool) {
	return strings.CutPrefix(t.Name, transport.DeadLetterPrefix)
}

func (s *tables) resolveLetters(queue QueueID) (*topic, queueRef, error) {
	ref, err := s.resolve(queue)
	if err != nil {
		return nil, ref, err
	}
	t := s.topicsByID.Get(ref.topic)
	if _, isLetter := t.letterOwner(); !isLetter {
		return nil, ref, fmt.Errorf("%w topic %q: it does not hold dead letters", ErrInvalid, t.Name)
	}
	return t, ref, nil
}

func resentKey(ref queueRef, offset int64) key { return newKey(spaceResent).queue(ref).int64(offset) }

// resentAt returns the log's time when a letter was sent again, or 0.
func resentAt(index pebble.Reader, ref queueRef, offset int64) (at int64, err error) {
	_, err = get(index, resentKey(ref, offset), number(&at))
	return at, err
}

// scanResent visits the letters that were sent again, from an offset on.
func scanResent(index pebble.Reader, ref queueRef, from int64, visit func(slot) (bool, error)) error {
	return scan(index, span{from: resentKey(ref, from), until: newKey(spaceResent).queue(ref).end()}, func(k key, _ []byte) (bool, error) {
		letter, found, err := findSlot(index, ref, k.int64At(len(k)-8))
		if err != nil || !found {
			return true, err
		}
		return visit(letter)
	})
}

// removeLetter takes a slot out of any place in a queue.
func (b *batch) removeLetter(t *topic, ref queueRef, offset int64) {
	b.delete(resentKey(ref, offset))
	b.slots(ref).replace(b, offset)
	old := b.bounds.Get(ref)
	head := old.Min
	if offset == head {
		head = old.Max
		b.ok(scanSlots(b.writes, ref, offset, old.Max, func(next int64, _ slot) (bool, error) {
			head = next
			return false, nil
		}))
		b.raiseMin(ref, head)
	}
	b.changeOptions(t, func(o *topicOptions) { o.gaps += 1 - (head - old.Min) })
}

// Resend stores a copy of a dead letter, and notes that the letter no longer
// waits. It does so once: a repeat changes nothing, and has a Count of 0.
type Resend struct {
	Queue  QueueID
	Offset int64
	Copy   Send
}

func (*Resend) kind() kind     { return kindResend }
func (*Resend) since() Version { return version2 }

func (r *Resend) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &r.Queue.Topic)
		codec.IntField(f, 2, &r.Queue.ID)
		codec.IntField(f, 3, &r.Offset)
		codec.PositionalField(f, 4, r.Copy.code)
	})
}

func (r *Resend) apply(b *batch) Result {
	_, ref, err := b.resolveLetters(r.Queue)
	if err != nil {
		return Result{Err: err}
	}
	b.slots(ref)
	_, found, err := findSlot(b.writes, ref, max(r.Offset, 0))
	if !b.ok(err) || !found || r.Offset < b.bounds.Get(ref).Min {
		return Result{Err: fmt.Errorf("%w: the dead letter at offset %d of %q has been deleted", ErrNotFound, r.Offset, r.Queue.Topic)}
	}
	if resent, err := resentAt(b.writes, ref, r.Offset); !b.ok(err) || resent != 0 {
		return Result{}
	}
	result := r.Copy.apply(b)
	if result.Err == nil {
		b.put(resentKey(ref, r.Offset), number(&b.now))
		result.Count = 1
	}
	return result
}

// ResentAt returns when a [Resend] named a dead letter, or zero.
func (v *View) ResentAt(queue QueueID, offset int64) (time.Time, error) {
	var nanos int64
	err := v.withQueue(queue, func(st *readState, ref queueRef, _ Bounds) (err error) {
		nanos, err = resentAt(st.index, ref, offset)
		return err
	})
	return fromNanos(nanos), err
}

// DeleteDeadLetters removes the letters of a queue from one offset and below
// another, as far as the quota goes. It must be repeated until its Count is 0.
type DeleteDeadLetters struct {
	Queue       QueueID
	From, Until int64
	Quota       Quota
}

func (*DeleteDeadLetters) kind() kind     { return kindDeleteDeadLetters }
func (*DeleteDeadLetters) since() Version { return version2 }

func (d *DeleteDeadLetters) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &d.Queue.Topic)
		codec.IntField(f, 2, &d.Queue.ID)
		codec.IntField(f, 3, &d.From)
		codec.IntField(f, 4, &d.Until)
		codec.PositionalField(f, 5, d.Quota.code)
	})
}

func (d *DeleteDeadLetters) apply(b *batch) Result {
	t, ref, err := b.resolveLetters(d.Queue)
	if err != nil {
		return Result{Err: err}
	}
	m := newRemover(b)
	owner, _ := t.letterOwner()
	var decisions []removal
	quota := d.Quota
	b.ok(scanSlots(b.writes, ref, max(d.From, b.bounds.Get(ref).Min), d.Until, func(_ int64, s slot) (bool, error) {
		if !quota.spend(s.Size) {
			return false, nil
		}
		decisions = append(decisions, removal{queue: ref.id, slot: s, waiting: []string{owner}, reason: DeletedByOperator})
		return true, nil
	}))
	m.removeAll(t, decisions, d.Quota)
	return m.finish()
}

// Messages returns how many messages a topic's queues hold.
func (v *View) Messages(topic string) (count int64) {
	t, err := v.own.liveTopic(topic)
	if err != nil {
		return 0
	}
	for _, ref := range v.own.queuesOf(t) {
		count += v.own.bounds.Get(ref).Max - v.own.bounds.Get(ref).Min
	}
	return count - t.options.gaps
}

// OffsetBefore returns the last offset below another at which a queue has a message.
func (v *View) OffsetBefore(queue QueueID, below int64) (offset int64, found bool, err error) {
	err = v.withQueue(queue, func(st *readState, ref queueRef, bounds Bounds) error {
		// Each look goes twice as far back, so a long gap takes few of them.
		for until, length := min(below, bounds.Max), int64(1); until > bounds.Min && !found; until, length = until-length, 2*length {
			err := scanSlots(st.index, ref, max(until-length, bounds.Min), until, func(at int64, _ slot) (bool, error) {
				offset, found = at, true
				return true, nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return offset, found, err
}
