package store

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// GroupQueue is one queue, as one consumer group reads it.
type GroupQueue struct {
	Group string
	QueueRef
}

// Key returns the prefix of its keys in a space.
func (q GroupQueue) Key(space byte) Key { return q.AddTo(Draft(space, len(q.Group)+34)) }

// OffsetKey returns the key of the group's offset.
func (q GroupQueue) OffsetKey() Key { return NewKey(SpaceOffset).Queue(q.QueueRef).Text(q.Group) }

// AddTo appends it to a key, in place.
func (q GroupQueue) AddTo(k Key) Key {
	return k.AddTopic(q.Topic).addText(q.Group).addUint32(uint32(q.ID))
}

// GroupQueueAt returns the one that starts at a key's byte i, and takes all but so many of the rest.
func GroupQueueAt(k Key, i, trailing int) GroupQueue {
	return GroupQueue{TextAt(k, i+4), QueueRef{TopicID(k.Uint32At(i)), int32(k.Uint32At(len(k) - trailing - 4))}}
}

// Cursor is how far a group has come in a queue that it consumes through leases.
// Each offset below Next either has an open lease, or is done with.
type Cursor struct {
	First int64 // the lowest offset with an open lease, or else Next
	Next  int64

	Open int64 // leases
	Held int64 // those of them that have a holder

	Token       int64 // the last that was given out
	Redelivered int64 // ever

	// DueFrom is a time before which no lease has its deadline. A search for due
	// leases starts there, and so does not wade through the index's deleted keys.
	DueFrom int64
}

func (u *Cursor) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &u.First)
		codec.IntField(f, 2, &u.Next)
		codec.IntField(f, 3, &u.Open)
		codec.IntField(f, 4, &u.Held)
		codec.IntField(f, 5, &u.Token)
		codec.IntField(f, 6, &u.Redelivered)
		codec.IntField(f, 7, &u.DueFrom)
	})
}

func (s *Store) loadCursor(k Key, value []byte) error {
	var cursor Cursor
	err := codec.Decode(value, cursor.Code)
	s.Cursors.Set(GroupQueueAt(k, 1, 0), cursor)
	return err
}

// PutCursor stores a cursor.
func (b *Batch) PutCursor(q GroupQueue, cursor Cursor) {
	b.Cursors.Set(q, cursor)
	b.Put(q.Key(SpaceCursor), cursor.Code)
}

// DeleteCursor removes a cursor.
func (b *Batch) DeleteCursor(q GroupQueue) {
	b.Cursors.Delete(q)
	b.Delete(q.Key(SpaceCursor))
}

// Receives reports whether a group consumes a topic through leases. Every topic has a queue 0.
func (s *Tables) Receives(group string, topic TopicID) bool {
	_, found := s.Cursors.Lookup(GroupQueue{group, QueueRef{Topic: topic}})
	return found
}
