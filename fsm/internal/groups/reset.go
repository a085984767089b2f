package groups

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// A running consumer keeps its place in memory, and commits it every few seconds.
// So a reset cannot just store an offset. It leaves a mark on the queue, which
// goes through two stages:
//
//  1. Until a consumer pulls from the new offset, any other commit is refused,
//     and the leader answers any other pull with "offset moved".
//  2. After that, commits below the new offset are still refused: they are of
//     messages that were pulled before it. The first other commit ends the mark.

type resetMark struct {
	offset int64
	taken  bool
}

func (r *resetMark) Code(c *codec.Codec) {
	codec.Int(c, &r.offset)
	codec.Bool(c, &r.taken)
}

func resetKey(group string, ref store.QueueRef) store.Key {
	return store.GroupKey(store.SpaceReset, group).Queue(ref)
}

// Reset applies a [command.Reset].
func Reset(b *store.Batch, r *command.Reset) command.Result {
	if len(r.Offsets) == 0 {
		return command.Result{}
	}
	refs := make([]store.QueueRef, len(r.Offsets))
	for i, to := range r.Offsets {
		var err error
		if refs[i], err = checkOffset(b, r.Group, command.QueueID{Topic: r.Topic, ID: to.QueueID}, to.Offset); err != nil {
			return command.Result{Err: err}
		}
	}
	editHistory(b, r.Group, r.Topic, func(h *historyEdit) { h.reset(refs, r.Offsets) })
	for i, to := range r.Offsets {
		noteConsumer(b, r.Group, refs[i].Topic)
		if b.Receives(r.Group, refs[i].Topic) {
			startCursor(b, store.GroupQueue{Group: r.Group, QueueRef: refs[i]}, to.Offset)
		} else {
			b.Put(offsetKey(r.Group, refs[i]), codec.IntValue(&to.Offset))
			noteOffsetTime(b, r.Group, refs[i], to.Offset)
			b.Put(resetKey(r.Group, refs[i]), (&resetMark{offset: to.Offset}).Code)
		}
		var lowest int64
		if k := store.GroupKey(store.SpaceRewound, r.Group).Queue(refs[i]); !b.Get(k, codec.IntValue(&lowest)) || to.Offset < lowest {
			b.Put(k, codec.IntValue(&to.Offset))
		}
		b.Wake(store.Subject{Topic: r.Topic, ID: to.QueueID})
	}
	return command.Result{}
}

// TakeReset applies a [command.TakeReset].
func TakeReset(b *store.Batch, t *command.TakeReset) command.Result {
	ref, err := b.Resolve(t.Queue)
	if err != nil {
		return command.Result{Err: err}
	}
	var mark resetMark
	if k := resetKey(t.Group, ref); b.Get(k, mark.Code) && !mark.taken {
		if mark.offset != t.Offset {
			return command.Result{Err: mark.refusal()}
		}
		b.Put(k, (&resetMark{offset: mark.offset, taken: true}).Code)
	}
	return command.Result{}
}

func (r *resetMark) refusal() error {
	return fmt.Errorf("%w to %d; consume from there", command.ErrReset, r.offset)
}

// passReset says why a commit must be refused, if it must.
func passReset(b *store.Batch, group string, ref store.QueueRef, offset int64) error {
	var mark resetMark
	k := resetKey(group, ref)
	switch {
	case !b.Get(k, mark.Code):
	case offset < mark.offset, offset > mark.offset && !mark.taken:
		return mark.refusal()
	case mark.taken:
		b.Delete(k)
	}
	return nil
}

// WaitingReset returns the offset of a reset that no consumer has taken up yet.
func WaitingReset(index store.Reader, group string, ref store.QueueRef) (offset int64, waiting bool, err error) {
	var mark resetMark
	found, err := store.Get(index, resetKey(group, ref), mark.Code)
	return mark.offset, found && !mark.taken, err
}

// RewoundTo returns the lowest offset that a group was ever reset to in a queue.
func RewoundTo(index store.Reader, group string, ref store.QueueRef) (offset int64, found bool, err error) {
	found, err = store.Get(index, store.GroupKey(store.SpaceRewound, group).Queue(ref), codec.IntValue(&offset))
	return offset, found, err
}
