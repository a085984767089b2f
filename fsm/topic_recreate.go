package fsm

import "github.com/tminusmq/tminus/fsm/internal/codec"

// A running consumer is not told that its topic was deleted and made again, and
// pulls on from the offsets that it had. So that it skips nothing, the queues of
// the new topic begin where those of the old one ended.

// queueEnds are a deleted topic's next offsets, by queue.
type queueEnds []int64

func (e *queueEnds) code(c *codec.Codec) { codec.List(c, (*[]int64)(e), codec.Int) }

func endsKey(topic string) key { return newKey(spaceEnds).text(topic) }

// keepEnds is for a topic that is about to lose its queues, but not its subscribers.
// The ends are forgotten with the last of those.
func (b *batch) keepEnds(t *topic) {
	ends := make(queueEnds, t.usedQueues)
	for id := range t.usedQueues {
		ends[id] = b.bounds.Get(queueRef{t.id, id}).Max
	}
	b.put(endsKey(t.Name), ends.code)
}

// takeEnds returns what keepEnds has kept under a name, and forgets it.
func (b *batch) takeEnds(topic string) (ends queueEnds) {
	if k := endsKey(topic); b.get(k, ends.code) {
		b.delete(k)
	}
	return ends
}

// continueOffsets starts a new topic's queues at the ends that were kept for it.
func (b *batch) continueOffsets(t *topic) {
	var skipped int64
	for id, end := range b.takeEnds(t.Name) {
		if end > 0 {
			ref := queueRef{t.id, int32(id)}
			b.bounds.Set(ref, bounds{Bounds: Bounds{end, end}})
			b.resized[ref] = struct{}{}
			t.usedQueues, skipped = ref.id+1, skipped+end
		}
	}
	if skipped > 0 { // the queues' ends count those messages again
		b.changeTraffic(func(counts *traffic) { counts.inDeletedTopics -= skipped })
	}
}
