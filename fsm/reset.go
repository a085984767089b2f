package fsm

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// A running consumer keeps its place in memory, and commits it every few seconds.
// So a reset cannot just store an offset. It leaves a mark on the queue, which
// goes through two stages:
//
//  1. Until a consumer pulls from the new offset, any other commit is refused,
//     and the leader answers any other pull with "offset moved".
//  2. After that, commits below the new offset are still refused: they are of
//     messages that were pulled before it. The first other commit ends the mark.

// ErrReset refuses a commit that would undo a [Reset].
var ErrReset = errors.New("the offset has been reset")

type reset struct {
	offset int64
	taken  bool
}

func (r *reset) code(c *codec.Codec) {
	codec.Int(c, &r.offset)
	codec.Bool(c, &r.taken)
}

func resetKey(group string, ref queueRef) key { return groupKey(spaceReset, group).queue(ref) }

// QueueOffset is an offset in one queue of a topic that is named elsewhere.
type QueueOffset struct {
	QueueID int32
	Offset  int64
}

// Reset moves a group in some queues of a topic: in all of them, or in none.
type Reset struct {
	Group   string
	Topic   string
	Offsets []QueueOffset
}

func (*Reset) kind() kind { return kindReset }

func (r *Reset) code(c *codec.Codec) {
	codec.Text(c, &r.Group)
	codec.Text(c, &r.Topic)
	codec.List(c, &r.Offsets, func(c *codec.Codec, o *QueueOffset) {
		codec.Int(c, &o.QueueID)
		codec.Int(c, &o.Offset)
	})
}

func (r *Reset) apply(b *batch) Result {
	refs := make([]queueRef, len(r.Offsets))
	for i, to := range r.Offsets {
		var err error
		if refs[i], err = b.checkOffset(r.Group, QueueID{r.Topic, to.QueueID}, to.Offset); err != nil {
			return Result{Err: err}
		}
	}
	for i, to := range r.Offsets {
		b.noteConsumer(r.Group, refs[i].topic)
		b.put(offsetKey(r.Group, refs[i]), number(&to.Offset))
		b.put(resetKey(r.Group, refs[i]), (&reset{offset: to.Offset}).code)
		var lowest int64
		if k := groupKey(spaceRewound, r.Group).queue(refs[i]); !b.get(k, number(&lowest)) || to.Offset < lowest {
			b.put(k, number(&to.Offset))
		}
		b.wake(subject{r.Topic, to.QueueID})
	}
	return Result{}
}

// TakeReset notes that a consumer has pulled from the offset of a [Reset]. It is
// refused with [ErrReset] if another reset has come between.
type TakeReset struct {
	Group  string
	Queue  QueueID
	Offset int64
}

func (*TakeReset) kind() kind { return kindTakeReset }

func (t *TakeReset) code(c *codec.Codec) {
	codec.Text(c, &t.Group)
	codeQueueID(c, &t.Queue)
	codec.Int(c, &t.Offset)
}

func (t *TakeReset) apply(b *batch) Result {
	ref, err := b.resolve(t.Queue)
	if err != nil {
		return Result{Err: err}
	}
	var mark reset
	if k := resetKey(t.Group, ref); b.get(k, mark.code) && !mark.taken {
		if mark.offset != t.Offset {
			return Result{Err: mark.refusal()}
		}
		b.put(k, (&reset{offset: mark.offset, taken: true}).code)
	}
	return Result{}
}

func (r *reset) refusal() error {
	return fmt.Errorf("%w to %d; consume from there", ErrReset, r.offset)
}

// passReset says why a commit must be refused, if it must.
func (b *batch) passReset(group string, ref queueRef, offset int64) error {
	var mark reset
	switch k := resetKey(group, ref); {
	case !b.get(k, mark.code):
	case offset < mark.offset, offset > mark.offset && !mark.taken:
		return mark.refusal()
	case mark.taken:
		b.delete(k)
	}
	return nil
}

// WaitingReset returns the offset of a [Reset] that no consumer has taken up yet.
func (v *View) WaitingReset(group string, queue QueueID) (offset int64, waiting bool, err error) {
	var mark reset
	err = v.withQueue(queue, func(st *readState, ref queueRef, _ Bounds) (err error) {
		waiting, err = get(st.index, resetKey(group, ref), mark.code)
		return err
	})
	return mark.offset, waiting && !mark.taken, err
}

// RewoundTo returns the lowest offset that a group was ever reset to in a queue.
func (v *View) RewoundTo(group string, queue QueueID) (offset int64, found bool, err error) {
	err = v.withQueue(queue, func(st *readState, ref queueRef, _ Bounds) (err error) {
		found, err = get(st.index, groupKey(spaceRewound, group).queue(ref), number(&offset))
		return err
	})
	return offset, found, err
}
