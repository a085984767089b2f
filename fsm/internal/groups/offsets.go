package groups

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

func offsetKey(group string, ref store.QueueRef) store.Key {
	return store.GroupQueue{Group: group, QueueRef: ref}.OffsetKey()
}

func groupOfOffset(k store.Key) string { return store.TextAt(k, 1+8) }

// CheckName says why a group cannot have a name, if it cannot.
func CheckName(name string) error {
	if err := transport.CheckGroup(name); err != nil {
		return fmt.Errorf("%w group: %w", command.ErrInvalid, err)
	}
	return nil
}

func checkOffset(b *store.Batch, group string, queue command.QueueID, offset int64) (store.QueueRef, error) {
	if err := CheckName(group); err != nil {
		return store.QueueRef{}, err
	}
	ref, err := b.Resolve(queue)
	if err == nil && offset < 0 {
		err = fmt.Errorf("%w offset %d: it is negative", command.ErrInvalid, offset)
	}
	return ref, err
}

// CommitOffset applies a [command.CommitOffset].
func CommitOffset(b *store.Batch, o *command.CommitOffset) command.Result {
	ref, err := checkOffset(b, o.Group, o.Queue, o.Offset)
	if err == nil && b.Receives(o.Group, ref.Topic) {
		err = fmt.Errorf("%w: the group %q receives %q through leases, so only acknowledgements move its offset", command.ErrForbidden, o.Group, o.Queue.Topic)
	}
	if err == nil {
		err = passReset(b, o.Group, ref, o.Offset)
	}
	if err != nil {
		return command.Result{Err: err}
	}
	k, stored := offsetKey(o.Group, ref), int64(-1)
	if !b.Get(k, codec.IntValue(&stored)) {
		noteConsumer(b, o.Group, ref.Topic)
	}
	if stored == o.Offset || stored > o.Offset && o.ForwardOnly {
		return command.Result{}
	}
	b.Put(k, codec.IntValue(&o.Offset))
	noteOffsetTime(b, o.Group, ref, o.Offset)
	return command.Result{Rewound: max(stored-o.Offset, 0)}
}

func noteConsumer(b *store.Batch, group string, of store.TopicID) {
	Ensure(b, group)
	b.Put(store.GroupKey(store.SpaceGroupTopic, group).Uint32(uint32(of)), codec.Nothing)
}

// CommittedOffset returns what a group last committed for a queue, or [command.ErrNotFound].
func CommittedOffset(s *store.ReadState, group string, queue command.QueueID) (offset int64, err error) {
	ref, err := s.Resolve(queue)
	if err != nil {
		return 0, err
	}
	found, err := store.Get(s.Index, offsetKey(group, ref), codec.IntValue(&offset))
	if err == nil && !found {
		err = fmt.Errorf("%w: the group %q has committed no offset for queue %d of %q", command.ErrNotFound, group, queue.ID, queue.Topic)
	}
	return offset, err
}
