package leases

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Lease is a message that a group has yet to acknowledge.
type Lease struct {
	Offset   int64 // part of its key
	Token    int64 // 0 for a retry that has not been handed out
	Since    int64 // when it was last handed out
	Deadline int64
	Attempt  int32
	Last     bool // at the deadline it becomes a dead letter
	Holder   command.Holder

	// Origin is the topic whose polls get a message of the group's retry topic.
	// It is empty in any other.
	Origin string
}

func (l *Lease) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &l.Token)
		codec.IntField(f, 2, &l.Deadline)
		codec.IntField(f, 3, &l.Attempt)
		codec.BoolField(f, 4, &l.Last)
		codec.IntField(f, 5, &l.Holder)
		codec.TextField(f, 6, &l.Origin)
		codec.IntField(f, 7, &l.Since)
	})
}

func leaseKey(q store.GroupQueue, offset int64) store.Key { return q.Key(store.SpaceLease).Add(offset) }

func deadlinesOf(q store.GroupQueue, origin string) store.Key {
	return q.Key(store.SpaceDeadline).Text(origin)
}

func deadlineKey(q store.GroupQueue, l *Lease) store.Key {
	if l.Last {
		return lastAttemptKey(LastAttempt{q, l.Offset, l.Deadline})
	}
	return deadlinesOf(q, l.Origin).Add(l.Deadline).Add(l.Offset)
}

// Find returns the open lease at an offset, if there is one.
func Find(index store.Reader, q store.GroupQueue, offset int64) (l Lease, found bool, err error) {
	l.Offset = offset
	found, err = store.Get(index, leaseKey(q, offset), l.Code)
	return l, found, err
}

// Scan visits a queue's open leases in the order of their offsets, while visit returns true.
func Scan(index store.Reader, q store.GroupQueue, cursor store.Cursor, visit func(Lease) bool) error {
	left := cursor.Open // past the last there are only deleted keys
	if left == 0 {
		return nil
	}
	return store.Scan(index, store.Span{From: leaseKey(q, cursor.First), Until: leaseKey(q, cursor.Next)}, func(k store.Key, value []byte) (bool, error) {
		l := Lease{Offset: k.Int64At(len(k) - 8)}
		if err := codec.Decode(value, l.Code); err != nil {
			return false, err
		}
		left--
		return visit(l) && left > 0, nil
	})
}

// ScanHeld visits those of a queue's open leases that have a holder.
func ScanHeld(index store.Reader, q store.GroupQueue, cursor store.Cursor, visit func(Lease)) error {
	left := cursor.Held
	if left == 0 {
		return nil
	}
	return Scan(index, q, cursor, func(l Lease) bool {
		if l.Holder != 0 {
			visit(l)
			left--
		}
		return left > 0
	})
}

// cursors lists the queues whose cursors' keys have a prefix.
func cursors(index store.Reader, prefix store.Key) (queues []store.GroupQueue, err error) {
	err = store.Scan(index, store.Prefixed(prefix), func(k store.Key, _ []byte) (bool, error) {
		queues = append(queues, store.GroupQueueAt(k, 1, 0))
		return true, nil
	})
	return queues, err
}

// OfTopic lists the queues of a topic that any group receives.
func OfTopic(b *store.Batch, topic store.TopicID) []store.GroupQueue {
	queues, err := cursors(b.Writes, store.TopicPrefix(store.SpaceCursor, topic))
	b.OK(err)
	return queues
}

// OfGroup lists the queues of a topic that one group receives.
func OfGroup(b *store.Batch, group string, topic store.TopicID) []store.GroupQueue {
	queues, err := cursors(b.Writes, store.TopicPrefix(store.SpaceCursor, topic).Text(group))
	b.OK(err)
	return queues
}
