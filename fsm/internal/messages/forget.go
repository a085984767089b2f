package messages

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// ForgetKeys deletes the keys that lead to a record in a queue. The unique key of
// one that was released leads there by way of its delayed entry.
func (b *Batch) ForgetKeys(t *store.Topic, r *record.Record, released bool) {
	if !released {
		b.Delete(lookupKey(t.ID, r.Properties.Get(record.PropertyUniqueKey), r))
	}
	for word := range r.Properties.Keys() {
		b.Delete(lookupKey(t.ID, word, r))
	}
}

// ForgetEnd forgets the delayed message whose end r records, if there is one.
func (b *Batch) ForgetEnd(r *record.Record) (released bool) {
	d, found := b.Delayed(r.Origin)
	if !found || d.At.Position != r.Position {
		return false
	}
	b.Delete(delayedKey(d.ID))
	b.forgetRelease(d.ID)
	b.Delete(uniqueKeyOf(d.topic, r).Add(d.ID))
	for word := range r.Properties.Keys() {
		if d.Stage == StageCancelled {
			b.Delete(store.WordKey(store.SpaceCancelled, d.topic, word).Add(d.ID))
		}
		var last int64
		if k := store.WordKey(store.SpaceLastEnded, d.topic, word); b.Get(k, codec.IntValue(&last)) && last == d.ID {
			b.Delete(k)
		}
	}
	return d.Stage == StageDelivered
}
