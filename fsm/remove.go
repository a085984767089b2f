package fsm

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/transport/record"
)

// queueOf returns a record's topic, and whether its queue still has it.
func (s *tables) queueOf(index pebble.Reader, r *record.Record) (t *topic, queued bool, err error) {
	t = s.topics.Get(r.Topic)
	if t == nil || r.Position < t.since {
		return nil, false, nil
	}
	ref := queueRef{t.id, r.QueueID}
	queued = r.QueueOffset >= s.bounds.Get(ref).Min
	if queued && t.options.gaps > 0 {
		_, queued, err = findSlot(index, ref, r.QueueOffset)
	}
	return t, queued, err
}

// remover takes messages out of their queues, for one command.
type remover struct {
	*batch
	heads  map[queueRef]int64 // the new lowest offsets, which finish stores
	result Result

	dropCounts map[DropCount]int // each one's place in result.Drops, with no Messages in the key
}

func newRemover(b *batch) *remover {
	b.closeRuns() // so that the index has every slot
	return &remover{batch: b, heads: make(map[queueRef]int64), dropCounts: make(map[DropCount]int)}
}

// head returns the offset that must be the next to leave a queue.
func (m *remover) head(ref queueRef) int64 { return max(m.heads[ref], m.bounds.Get(ref).Min) }

// removeAll carries out decisions, until the keys of their messages use up quota.
// It reports whether that was all of them.
func (m *remover) removeAll(t *topic, decisions []removal, quota Quota) (finished bool) {
	for _, decision := range decisions {
		at := m.locate(decision.location)
		r, ok := m.read(at)
		if !ok || !quota.spendOn(&r, at.Size) {
			return false
		}
		m.remove(t, decision, &r, at)
		m.result.Count++
	}
	return true
}

// remove forgets a message whose record is r, now stored at at. Unless it is a
// dead letter, it must be the head of its queue.
func (m *remover) remove(t *topic, decision removal, r *record.Record, at location) {
	if len(decision.waiting) > 0 {
		m.recordDrop(t, decision, r)
	}
	m.forgetKeys(t, r, m.forgetEnd(r))
	if at.Position != r.Position {
		m.delete(movedKey(r.Position))
	}
	m.unkeep(at)

	ref := queueRef{t.id, r.QueueID}
	if _, isLetter := t.letterOwner(); isLetter {
		m.removeLetter(t, ref, r.QueueOffset)
	} else {
		m.heads[ref] = r.QueueOffset + 1
	}
}

func (m *remover) finish() Result {
	for ref, offset := range m.heads { // each has keys of its own, so the order leaves no trace
		m.raiseMin(ref, offset)
	}
	for _, count := range m.result.Drops {
		m.addDropped(count)
	}
	return m.result
}

// forgetKeys deletes the keys that lead to a record in a queue. The unique key of
// one that was released leads there by way of its delayed entry.
func (b *batch) forgetKeys(t *topic, r *record.Record, released bool) {
	if !released {
		b.delete(lookupKey(t.id, r.Properties.Get(record.PropertyUniqueKey), r))
	}
	for word := range r.Properties.Keys() {
		b.delete(lookupKey(t.id, word, r))
	}
}

// forgetEnd forgets the delayed message whose end r records, if there is one.
func (b *batch) forgetEnd(r *record.Record) (released bool) {
	d, found := b.delayed(r.Origin)
	if !found || d.at.Position != r.Position {
		return false
	}
	b.delete(delayedKey(d.id))
	b.forgetRelease(d.id)
	b.delete(uniqueKeyOf(d.topic, r).add(d.id))
	for word := range r.Properties.Keys() {
		var last int64
		if k := wordKey(spaceLastEnded, d.topic, word); b.get(k, number(&last)) && last == d.id {
			b.delete(k)
		}
	}
	return d.stage == stageDelivered
}

// queuesOf lists the queues of a topic that hold messages, in order. They may be
// more than it has now.
func (s *tables) queuesOf(t *topic) (refs []queueRef) {
	for id := range t.usedQueues {
		if q := s.bounds.Get(queueRef{t.id, id}); q.Min < q.Max {
			refs = append(refs, queueRef{t.id, id})
		}
	}
	return refs
}
