package store

import (
	"errors"
	"sort"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport/record"
)

// QueueRef is a QueueID as index keys spell it.
type QueueRef struct {
	Topic TopicID
	ID    int32
}

// Resolve finds a queue of a topic that exists and is not being deleted.
func (s *Tables) Resolve(q command.QueueID) (QueueRef, error) {
	t, err := s.LiveTopic(q.Topic)
	if err != nil {
		return QueueRef{}, err
	}
	return QueueRef{t.ID, q.ID}, t.CheckQueue(q.ID)
}

// QueueBounds are the offsets that a queue holds: from Min, and below Max.
type QueueBounds struct {
	Min, Max int64
	LastTime int64 // of the last slot
}

func (b *QueueBounds) Code(c *codec.Codec) {
	codec.Int(c, &b.Min)
	codec.Int(c, &b.Max)
	codec.Int(c, &b.LastTime)
}

func (s *Store) loadBounds(k Key, value []byte) error {
	var b QueueBounds
	err := codec.Decode(value, b.Code)
	ref := QueueRef{TopicID(k.Uint32At(1)), int32(k.Uint32At(5))}
	s.Bounds.Set(ref, b)
	if t := s.TopicsByID.Get(ref.Topic); t != nil {
		t.UsedQueues = max(t.UsedQueues, ref.ID+1)
	}
	return err
}

// Slot is a queue's entry for one record.
type Slot struct {
	commitlog.Location
	Offset int64
	// Time is when the record is due in a level's queue, and when it was stored
	// in any other. Either way it never decreases along a queue.
	Time int64
	// TagHash lets a tag filter pass over most records without reading them.
	TagHash uint32
	// In a level's queue, the delayed message and where it is going.
	DelayedID int64
	Topic     TopicID
}

func codeSlot(c *codec.Codec, s *Slot) {
	CodeLocation(c, &s.Location)
	codec.Int(c, &s.Offset)
	codec.Int(c, &s.Time)
	codec.Int(c, &s.TagHash)
	codec.Int(c, &s.DelayedID)
	codec.Int(c, &s.Topic)
}

func slotList(ref QueueRef) list[Slot] {
	return list[Slot]{NewKey(SpaceSlot).Queue(ref), func(s *Slot) int64 { return s.Offset }, codeSlot}
}

// ScanSlots visits the slots from one offset and below another.
func ScanSlots(r Reader, ref QueueRef, from, until int64, visit func(offset int64, s Slot) (bool, error)) error {
	return slotList(ref).Scan(r, from, until, func(s *Slot) (bool, error) { return visit(s.Offset, *s) })
}

// FindSlot looks for one offset. Below a queue's bounds the answer means nothing.
func FindSlot(r Reader, ref QueueRef, offset int64) (s Slot, found bool, err error) {
	err = ScanSlots(r, ref, offset, offset+1, func(_ int64, at Slot) (bool, error) {
		s, found = at, true
		return false, nil
	})
	return s, found, err
}

// PushSlot adds a slot at the end of a queue.
func (b *Batch) PushSlot(queue command.QueueID, ref QueueRef, s Slot) {
	run, isOpen := b.open.slots[ref]
	if last := len(b.open.spare) - 1; !isOpen && last >= 0 {
		run, b.open.spare = b.open.spare[last], b.open.spare[:last]
	}
	run = append(run, s)
	if len(run) == 1 {
		b.useQueue(ref)
		b.resized[ref] = struct{}{}
		b.Wake(Subject(queue))
		b.Wake(TopicSubject(queue.Topic))
	} else if len(run) == MaxRun {
		run = slotList(ref).write(b, run)
	}
	b.open.slots[ref] = run
	b.Bounds.Set(ref, QueueBounds{Min: b.Bounds.Get(ref).Min, Max: s.Offset + 1, LastTime: s.Time})
}

// RaiseMin takes the slots below an offset out of a queue.
func (b *Batch) RaiseMin(ref QueueRef, offset int64) {
	if q := b.Bounds.Get(ref); offset > q.Min {
		b.Slots(ref).Advance(b, q.Min, offset)
		q.Min = offset
		b.setBounds(ref, q)
	}
}

// StartQueueAt makes a queue that has never had a message begin at an offset.
func (b *Batch) StartQueueAt(ref QueueRef, offset int64) {
	b.setBounds(ref, QueueBounds{Min: offset, Max: offset})
	b.useQueue(ref)
}

func (b *Batch) setBounds(ref QueueRef, q QueueBounds) {
	b.Bounds.Set(ref, q)
	b.resized[ref] = struct{}{}
}

func (b *Batch) useQueue(ref QueueRef) {
	if t := b.TopicsByID.Get(ref.Topic); ref.ID >= t.UsedQueues {
		t.UsedQueues = ref.ID + 1
		b.noteTopicChanged(t)
	}
}

// SearchQueue is SearchSlots for a queue that may not exist.
func (s *ReadState) SearchQueue(queue command.QueueID, reached func(Slot) bool) (offset int64, err error) {
	ref, err := s.Resolve(queue)
	if err != nil {
		return 0, err
	}
	return SearchSlots(s.Index, ref, s.Bounds.Get(ref), reached)
}

// SearchSlots finds the first slot that has reached some point, or the queue's end.
func SearchSlots(index Reader, ref QueueRef, queue QueueBounds, reached func(Slot) bool) (_ int64, err error) {
	found := sort.Search(int(queue.Max-queue.Min), func(i int) bool {
		isPast := true
		err = errors.Join(err, ScanSlots(index, ref, queue.Min+int64(i), queue.Max, func(_ int64, at Slot) (bool, error) {
			isPast = reached(at)
			return false, nil
		}))
		return isPast
	})
	return queue.Min + int64(found), err
}

// QueueOf returns a record's topic, and whether its queue still has it.
func (s *Tables) QueueOf(index Reader, r *record.Record) (t *Topic, queued bool, err error) {
	t = s.Topics.Get(r.Topic)
	if t == nil || r.Position < t.Since {
		return nil, false, nil
	}
	ref := QueueRef{t.ID, r.QueueID}
	queued = r.QueueOffset >= s.Bounds.Get(ref).Min
	if queued && t.Options.Gaps > 0 {
		_, queued, err = FindSlot(index, ref, r.QueueOffset)
	}
	return t, queued, err
}

// QueuesOf lists the queues of a topic that hold messages, in order. They may be
// more than it has now.
func (s *Tables) QueuesOf(t *Topic) (refs []QueueRef) {
	for id := range t.UsedQueues {
		if q := s.Bounds.Get(QueueRef{t.ID, id}); q.Min < q.Max {
			refs = append(refs, QueueRef{t.ID, id})
		}
	}
	return refs
}
