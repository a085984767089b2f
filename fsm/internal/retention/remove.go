package retention

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// remover takes messages out of their queues, for one command.
type remover struct {
	*messages.Batch
	heads  map[store.QueueRef]int64 // the new lowest offsets, which finish stores
	result command.Result

	dropCounts map[command.DropCount]int            // each one's place in result.Drops, with no Messages in the key
	receivers  map[store.TopicID][]store.GroupQueue // as far as they have been looked up
}

func newRemover(b *messages.Batch) *remover {
	b.CloseRuns() // so that the index has every slot
	return &remover{
		Batch: b, heads: make(map[store.QueueRef]int64),
		dropCounts: make(map[command.DropCount]int), receivers: make(map[store.TopicID][]store.GroupQueue),
	}
}

// head returns the offset that must be the next to leave a queue.
func (m *remover) head(ref store.QueueRef) int64 { return max(m.heads[ref], m.Bounds.Get(ref).Min) }

// removeAll carries out decisions, until the keys of their messages use up quota.
// It reports whether that was all of them.
func (m *remover) removeAll(t *store.Topic, decisions []Removal, quota command.Quota) (finished bool) {
	for _, decision := range decisions {
		at := m.Locate(decision.Location)
		r, ok := m.Read(at)
		if !ok || !quota.SpendOn(&r, at.Size) {
			return false
		}
		m.remove(t, decision, &r, at)
		m.result.Count++
	}
	return true
}

// remove forgets a message whose record is r, now stored at at. Unless it is a
// dead letter, it must be the head of its queue.
func (m *remover) remove(t *store.Topic, decision Removal, r *record.Record, at commitlog.Location) {
	if len(decision.waiting) > 0 {
		m.recordDrop(t, decision, r)
	}
	m.ForgetKeys(t, r, m.ForgetEnd(r))
	if at.Position != r.Position {
		m.Delete(store.MovedKey(r.Position))
	}
	m.Unkeep(at)

	ref := store.QueueRef{Topic: t.ID, ID: r.QueueID}
	m.closeLeases(ref, r.QueueOffset)
	if _, isLetter := t.DeadLetterOwner(); isLetter {
		removeLetter(m.Batch, t, ref, r.QueueOffset)
	} else {
		m.heads[ref] = r.QueueOffset + 1
	}
}

// closeLeases ends the leases on a message, which can no longer be handed out again.
func (m *remover) closeLeases(ref store.QueueRef, offset int64) {
	queues, known := m.receivers[ref.Topic]
	if !known {
		queues = leases.OfTopic(m.Batch.Batch, ref.Topic)
		m.receivers[ref.Topic] = queues
	}
	for _, id := range queues {
		if id.QueueRef != ref {
			continue
		}
		q := leases.Edit(m.Batch.Batch, id)
		if l, found := q.Find(offset); found {
			q.Close(l)
			q.Save()
		}
	}
}

func (m *remover) finish() command.Result {
	for ref, offset := range m.heads { // each has keys of its own, so the order leaves no trace
		m.RaiseMin(ref, offset)
	}
	for _, count := range m.result.Drops {
		addDropped(m.Batch, count)
	}
	return m.result
}
