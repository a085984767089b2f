package fsm

import (
	"fmt"
	"hash/crc32"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport/record"
)

// QueueID names one queue of a topic.
type QueueID struct {
	Topic string
	ID    int32
}

func codeQueueID(c *codec.Codec, q *QueueID) {
	codec.Text(c, &q.Topic)
	codec.Int(c, &q.ID)
}

// queueRef is a QueueID as index keys spell it.
type queueRef struct {
	topic topicID
	id    int32
}

func (s *tables) resolve(q QueueID) (queueRef, error) {
	t, err := s.liveTopic(q.Topic)
	if err != nil {
		return queueRef{}, err
	}
	return queueRef{t.id, q.ID}, t.checkQueue(q.ID)
}

func (t *Topic) checkQueue(id int32) error {
	if count := max(t.ReadQueues, t.WriteQueues); id < 0 || id >= count {
		return fmt.Errorf("%w: %d; the topic %q has queues 0 to %d", ErrNoQueue, id, t.Name, count-1)
	}
	return nil
}

// Bounds are the offsets that a queue holds: from Min, and below Max.
type Bounds struct {
	Min, Max int64
}

type bounds struct {
	Bounds
	lastTime int64 // of the last slot
}

func (b *bounds) code(c *codec.Codec) {
	codec.Int(c, &b.Min)
	codec.Int(c, &b.Max)
	codec.Int(c, &b.lastTime)
}

func (s *store) loadBounds(k key, value []byte) error {
	var b bounds
	err := codec.Decode(value, b.code)
	ref := queueRef{topicID(k.uint32At(1)), int32(k.uint32At(5))}
	s.bounds.Set(ref, b)
	if t := s.topicsByID.Get(ref.topic); t != nil {
		t.usedQueues = max(t.usedQueues, ref.id+1)
	}
	return err
}

// slot is a queue's entry for one record.
type slot struct {
	location
	offset int64
	// time is when the record is due in a level's queue, and when it was stored
	// in any other. Either way it never decreases along a queue.
	time int64
	// tagHash lets a tag filter pass over most records without reading them.
	tagHash uint32
	// In a level's queue, the delayed message and where it is going.
	id    int64
	topic topicID
}

func codeSlot(c *codec.Codec, s *slot) {
	codeLocation(c, &s.location)
	codec.Int(c, &s.offset)
	codec.Int(c, &s.time)
	codec.Int(c, &s.tagHash)
	codec.Int(c, &s.id)
	codec.Int(c, &s.topic)
}

func hashTag(tag string) uint32 { return crc32.ChecksumIEEE([]byte(tag)) }

func slotList(ref queueRef) list[slot] {
	return list[slot]{newKey(spaceSlot).queue(ref), func(s *slot) int64 { return s.offset }, codeSlot}
}

// scanSlots visits the slots from one offset and below another.
func scanSlots(r pebble.Reader, ref queueRef, from, until int64, visit func(offset int64, s slot) (bool, error)) error {
	return slotList(ref).scan(r, from, until, func(s *slot) (bool, error) { return visit(s.offset, *s) })
}

// findSlot looks for one offset. Below a queue's bounds the answer means nothing.
func findSlot(r pebble.Reader, ref queueRef, offset int64) (s slot, found bool, err error) {
	err = scanSlots(r, ref, offset, offset+1, func(_ int64, at slot) (bool, error) {
		s, found = at, true
		return false, nil
	})
	return s, found, err
}

// enqueue stores r at the end of a queue, where consumers find it.
func (b *batch) enqueue(t *topic, queue int32, r *record.Record) location {
	at := b.enqueueReleased(t, queue, r)
	b.put(lookupKey(t.id, r.Properties.Get(record.PropertyUniqueKey), r), locationValue(&at))
	return at
}

// enqueueReleased is enqueue for a delayed message, whose unique key already
// leads to its entry, and from there to this record.
func (b *batch) enqueueReleased(t *topic, queue int32, r *record.Record) location {
	ref := queueRef{t.id, queue}
	r.Topic, r.QueueID, r.QueueOffset = t.Name, queue, b.bounds.Get(ref).Max
	at := b.appendNew(r)
	b.pushSlot(QueueID{t.Name, queue}, ref, slot{
		location: at, offset: r.QueueOffset, time: b.now, tagHash: hashTag(r.Properties.Get(record.PropertyTags)),
	})
	for word := range r.Properties.Keys() {
		b.put(lookupKey(t.id, word, r), locationValue(&at))
	}
	return at
}

func (b *batch) pushSlot(queue QueueID, ref queueRef, s slot) {
	run, isOpen := b.open.slots[ref]
	if last := len(b.open.spare) - 1; !isOpen && last >= 0 {
		run, b.open.spare = b.open.spare[last], b.open.spare[:last]
	}
	run = append(run, s)
	if len(run) == 1 {
		if t := b.topicsByID.Get(ref.topic); ref.id >= t.usedQueues {
			t.usedQueues = ref.id + 1
			b.noteTopicChanged(t)
		}
		b.resized[ref] = struct{}{}
		b.wake(subject(queue))
	} else if len(run) == maxRun {
		run = slotList(ref).write(b, run)
	}
	b.open.slots[ref] = run
	b.bounds.Set(ref, bounds{Bounds{b.bounds.Get(ref).Min, s.offset + 1}, s.time})
}

// raiseMin takes the slots below an offset out of a queue.
func (b *batch) raiseMin(ref queueRef, offset int64) {
	if q := b.bounds.Get(ref); offset > q.Min {
		b.slots(ref).advance(b, q.Min, offset)
		q.Min = offset
		b.bounds.Set(ref, q)
		b.resized[ref] = struct{}{}
	}
}
