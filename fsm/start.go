package fsm

import (
	"fmt"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// StartMargin is how long before a group is first seen on a topic it may have been
// started. A stock consumer can take two rounds of its 30 s timers to show itself.
const StartMargin = 2 * time.Minute

func startKey(group, topic string) key { return newKey(spaceStart).text(group).text(topic) }

// noteStart fixes where a group begins in a topic if it wants only new messages,
// unless that is fixed already.
func (b *batch) noteStart(group, topic string) {
	k, position := startKey(group, topic), b.log.End()
	if b.get(k, number(new(int64))) {
		return
	}
	if t := b.topics.Get(topic); t != nil && b.version >= version2 {
		position = b.firstStoredSince(t, b.now-int64(StartMargin))
	}
	b.put(k, number(&position))
}

// firstStoredSince returns the position of a topic's first message that was stored
// at or after a time, or else the log's end.
func (b *batch) firstStoredSince(t *topic, since int64) int64 {
	position := b.log.End()
	for _, ref := range b.queuesOf(t) {
		queue := b.bounds.Get(ref)
		if queue.lastTime < since {
			continue
		}
		slots := b.slots(ref)
		offset, err := searchSlots(b.writes, ref, queue.Bounds, func(s slot) bool { return s.time >= since })
		b.ok(err)
		b.ok(slots.scan(b.writes, offset, queue.Max, func(s *slot) (bool, error) {
			position = min(position, s.Position)
			return false, nil
		}))
	}
	return position
}

// NoteStart does for a consumer that has not joined its group what [Join] does: it
// creates the group, and fixes its [View.Start] in a topic.
type NoteStart struct {
	Group, Topic string
}

func (*NoteStart) kind() kind     { return kindNoteStart }
func (*NoteStart) since() Version { return version2 }

func (n *NoteStart) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &n.Group)
		codec.TextField(f, 2, &n.Topic)
	})
}

func (n *NoteStart) apply(b *batch) Result {
	if _, err := b.checkOffset(n.Group, QueueID{Topic: n.Topic}, 0); err != nil {
		return Result{Err: err}
	}
	b.ensureGroup(n.Group)
	b.noteStart(n.Group, n.Topic)
	return Result{}
}

// Start returns where a group that wants only new messages begins in a queue: at
// what arrived from [StartMargin] before it was first seen on the topic. If it
// never was, the error is [ErrNotFound].
func (v *View) Start(group string, queue QueueID) (int64, error) {
	return read(v, func(st *readState) (int64, error) { return st.startOffset(group, queue) })
}

func (s *readState) startOffset(group string, queue QueueID) (int64, error) {
	var position int64
	found, err := get(s.index, startKey(group, queue.Topic), number(&position))
	if err != nil {
		return 0, err
	}
	if !found {
		return 0, fmt.Errorf("%w: the group %q has never subscribed to %q", ErrNotFound, group, queue.Topic)
	}
	return s.searchQueue(queue, func(at slot) bool { return at.Position >= position })
}
