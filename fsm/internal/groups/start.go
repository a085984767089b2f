package groups

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

func startKey(group, topic string) store.Key {
	return store.NewKey(store.SpaceStart).Text(group).Text(topic)
}

// fixStart fixes where a group begins in a topic if it wants only new messages,
// unless that is fixed already.
func fixStart(b *store.Batch, group, topic string) {
	k, position := startKey(group, topic), b.Log.End()
	if b.Get(k, codec.IntValue(new(int64))) {
		return
	}
	if t := b.Topics.Get(topic); t != nil && b.Version >= command.Version2 {
		position = firstStoredSince(b, t, b.Now-int64(command.StartMargin))
	}
	b.Put(k, codec.IntValue(&position))
}

// firstStoredSince returns the position of a topic's first message that was stored
// at or after a time, or else the log's end.
func firstStoredSince(b *store.Batch, t *store.Topic, since int64) int64 {
	position := b.Log.End()
	for _, ref := range b.QueuesOf(t) {
		queue := b.Bounds.Get(ref)
		if queue.LastTime < since {
			continue
		}
		slots := b.Slots(ref)
		offset, err := store.SearchSlots(b.Writes, ref, queue, func(s store.Slot) bool { return s.Time >= since })
		b.OK(err)
		b.OK(slots.Scan(b.Writes, offset, queue.Max, func(s *store.Slot) (bool, error) {
			position = min(position, s.Position)
			return false, nil
		}))
	}
	return position
}

// NoteStart applies a [command.NoteStart].
func NoteStart(b *store.Batch, n *command.NoteStart) command.Result {
	if _, err := checkOffset(b, n.Group, command.QueueID{Topic: n.Topic}, 0); err != nil {
		return command.Result{Err: err}
	}
	Ensure(b, n.Group)
	fixStart(b, n.Group, n.Topic)
	return command.Result{}
}

// StartOffset returns where a group that wants only new messages begins in a queue.
func StartOffset(s *store.ReadState, group string, queue command.QueueID) (int64, error) {
	var position int64
	found, err := store.Get(s.Index, startKey(group, queue.Topic), codec.IntValue(&position))
	if err != nil {
		return 0, err
	}
	if !found {
		return 0, fmt.Errorf("%w: the group %q has never subscribed to %q", command.ErrNotFound, group, queue.Topic)
	}
	return s.SearchQueue(queue, func(at store.Slot) bool { return at.Position >= position })
}

// ExpectedStart keeps a new group that wants only new messages from seeming to
// lag by all the old ones.
func ExpectedStart(s *store.ReadState, group string, queue command.QueueID) (int64, error) {
	last, err := LastSubscriber(s, group, queue.Topic)
	switch {
	case err == nil && last.From == transport.FromLastOffset:
		return StartOffset(s, group, queue)
	case errors.Is(err, command.ErrNotFound):
		return 0, nil
	}
	return 0, err
}
