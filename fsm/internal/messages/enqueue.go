package messages

import (
	"hash/crc32"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// HashTag returns what a slot has of its record's tag.
func HashTag(tag string) uint32 { return crc32.ChecksumIEEE([]byte(tag)) }

// Enqueue stores r at the end of a queue, where consumers find it.
func (b *Batch) Enqueue(t *store.Topic, queue int32, r *record.Record) commitlog.Location {
	at := b.enqueueReleased(t, queue, r)
	b.Put(lookupKey(t.ID, r.Properties.Get(record.PropertyUniqueKey), r), store.LocationValue(&at))
	return at
}

// enqueueReleased is Enqueue for a delayed message, whose unique key already
// leads to its entry, and from there to this record.
func (b *Batch) enqueueReleased(t *store.Topic, queue int32, r *record.Record) commitlog.Location {
	ref := store.QueueRef{Topic: t.ID, ID: queue}
	r.Topic, r.QueueID, r.QueueOffset = t.Name, queue, b.Bounds.Get(ref).Max
	at := b.AppendNew(r)
	b.PushSlot(command.QueueID{Topic: t.Name, ID: queue}, ref, store.Slot{
		Location: at, Offset: r.QueueOffset, Time: b.Now, TagHash: HashTag(r.Properties.Get(record.PropertyTags)),
	})
	for word := range r.Properties.Keys() {
		b.Put(lookupKey(t.ID, word, r), store.LocationValue(&at))
	}
	return at
}
