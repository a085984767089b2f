package meta

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// A running consumer is not told that its topic was deleted and made again, and
// pulls on from the offsets that it had. So that it skips nothing, the queues of
// the new topic begin where those of the old one ended.

// QueueEnds are a deleted topic's next offsets, by queue.
type QueueEnds []int64

func (e *QueueEnds) Code(c *codec.Codec) { codec.List(c, (*[]int64)(e), codec.Int) }

func endsKey(topic string) store.Key { return store.NewKey(store.SpaceEnds).Text(topic) }

// KeepQueueEnds is for a topic that is about to lose its queues, but not its subscribers.
// The ends are forgotten with the last of those.
func KeepQueueEnds(b *store.Batch, t *store.Topic) {
	ends := make(QueueEnds, t.UsedQueues)
	for id := range t.UsedQueues {
		ends[id] = b.Bounds.Get(store.QueueRef{Topic: t.ID, ID: id}).Max
	}
	b.Put(endsKey(t.Name), ends.Code)
}

// TakeQueueEnds returns what KeepQueueEnds has kept under a name, and forgets it.
func TakeQueueEnds(b *store.Batch, topic string) (ends QueueEnds) {
	if k := endsKey(topic); b.Get(k, ends.Code) {
		b.Delete(k)
	}
	return ends
}

// continueOffsets starts a new topic's queues at the ends that were kept for it.
func continueOffsets(b *store.Batch, t *store.Topic) {
	var skipped int64
	for id, end := range TakeQueueEnds(b, t.Name) {
		if end > 0 {
			b.StartQueueAt(store.QueueRef{Topic: t.ID, ID: int32(id)}, end)
			skipped += end
		}
	}
	if skipped > 0 { // the queues' ends count those messages again
		changeTraffic(b, func(counts *traffic) { counts.inDeletedTopics -= skipped })
	}
}
