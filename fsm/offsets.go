package fsm

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// CommitOffset records the next offset that a group will consume from a queue.
// It is refused with [ErrReset] if it would undo a [Reset].
type CommitOffset struct {
	Group  string
	Queue  QueueID
	Offset int64

	// ForwardOnly makes the command do nothing if it would rewind the group.
	ForwardOnly bool
}

func (*CommitOffset) kind() kind { return kindCommitOffset }

func (o *CommitOffset) code(c *codec.Codec) {
	codec.Text(c, &o.Group)
	codeQueueID(c, &o.Queue)
	codec.Int(c, &o.Offset)
	codec.Bool(c, &o.ForwardOnly)
}

func offsetKey(group string, ref queueRef) key { return newKey(spaceOffset).queue(ref).text(group) }

func groupOfOffset(k key) string { return textAt(k, 1+8) }

func checkGroup(name string) error {
	if err := transport.CheckGroup(name); err != nil {
		return fmt.Errorf("%w group: %w", ErrInvalid, err)
	}
	return nil
}

func (b *batch) checkOffset(group string, queue QueueID, offset int64) (queueRef, error) {
	if err := checkGroup(group); err != nil {
		return queueRef{}, err
	}
	ref, err := b.resolve(queue)
	if err == nil && offset < 0 {
		err = fmt.Errorf("%w offset %d: it is negative", ErrInvalid, offset)
	}
	return ref, err
}

func (o *CommitOffset) apply(b *batch) Result {
	ref, err := b.checkOffset(o.Group, o.Queue, o.Offset)
	if err == nil {
		err = b.passReset(o.Group, ref, o.Offset)
	}
	if err != nil {
		return Result{Err: err}
	}
	k, stored := offsetKey(o.Group, ref), int64(-1)
	if !b.get(k, number(&stored)) {
		b.noteConsumer(o.Group, ref.topic)
	}
	if stored == o.Offset || stored > o.Offset && o.ForwardOnly {
		return Result{}
	}
	b.put(k, number(&o.Offset))
	return Result{Rewound: max(stored-o.Offset, 0)}
}

func (b *batch) noteConsumer(group string, of topicID) {
	b.ensureGroup(group)
	b.put(groupKey(spaceGroupTopic, group).uint32(uint32(of)), nothing)
}

// Offset returns what a group last committed for a queue, or [ErrNotFound].
func (v *View) Offset(group string, queue QueueID) (int64, error) {
	return read(v, func(st *readState) (int64, error) { return st.committedOffset(group, queue) })
}

func (s *readState) committedOffset(group string, queue QueueID) (offset int64, err error) {
	ref, err := s.resolve(queue)
	if err != nil {
		return 0, err
	}
	found, err := get(s.index, offsetKey(group, ref), number(&offset))
	if err == nil && !found {
		err = fmt.Errorf("%w: the group %q has committed no offset for queue %d of %q", ErrNotFound, group, queue.ID, queue.Topic)
	}
	return offset, err
}
