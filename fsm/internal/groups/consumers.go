package groups

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// Progress is a clustering group that reads a topic.
type Progress struct {
	Name    string
	offsets map[int32]int64 // what it has committed, by queue
	start   int64           // the position from which it will read the other queues
}

func (g *Progress) waitsFor(queue int32, s store.Slot) bool {
	if next, committed := g.offsets[queue]; committed {
		return s.Offset >= next
	}
	return s.Position >= g.start
}

// Consumers are the groups that read a topic.
type Consumers struct {
	Groups    []*Progress // by name
	Broadcast bool        // there is also one whose progress only its members know
}

// Waiting names the groups that have yet to consume a message.
func (r Consumers) Waiting(tables *store.Tables, index store.Reader, ref store.QueueRef, s store.Slot) (names []string, err error) {
	for _, g := range r.Groups {
		waits, q := g.waitsFor(ref.ID, s), store.GroupQueue{Group: g.Name, QueueRef: ref}
		if waits && s.Offset < tables.Cursors.Get(q).Next { // it may have been acknowledged out of order
			if _, waits, err = leases.Find(index, q, s.Offset); err != nil {
				return nil, err
			}
		}
		if waits {
			names = append(names, g.Name)
		}
	}
	return names, nil
}

// ConsumersOf finds the groups that have subscribed to a topic or committed on it,
// and the owner of a retry topic. A group that was deleted reads nothing.
func ConsumersOf(s *store.Tables, index store.Reader, t *store.Topic) (r Consumers, err error) {
	groups := make(map[string]*Progress)
	named := func(name string) *Progress {
		groups[name] = cmp.Or(groups[name], &Progress{Name: name, offsets: make(map[int32]int64)})
		return groups[name]
	}
	owner, isRetry := strings.CutPrefix(t.Name, transport.RetryPrefix)
	if isRetry {
		named(owner)
	}
	for name, sub := range s.Subscribers.Get(t.Name).All() {
		if sub.Broadcast {
			r.Broadcast = true
			continue
		}
		g := named(name)
		if sub.FromLast && !isRetry {
			if _, err := store.Get(index, startKey(name, t.Name), codec.IntValue(&g.start)); err != nil {
				return r, err
			}
		}
	}
	err = store.Scan(index, store.Prefixed(store.TopicPrefix(store.SpaceOffset, t.ID)), func(k store.Key, value []byte) (bool, error) {
		var next int64
		err := codec.Decode(value, codec.IntValue(&next))
		named(groupOfOffset(k)).offsets[int32(k.Uint32At(5))] = next
		return true, err
	})
	if err != nil {
		return r, err
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		exists, err := store.Get(index, store.GroupKey(store.SpaceGroup, name), new(command.LagAllowance).Code)
		if err != nil {
			return r, err
		}
		if exists {
			r.Groups = append(r.Groups, groups[name])
		}
	}
	return r, nil
}

// FirstUnread returns the first offset of a queue that the group has yet to consume.
func (g *Progress) FirstUnread(index store.Reader, ref store.QueueRef, queue store.QueueBounds) (int64, error) {
	if next, committed := g.offsets[ref.ID]; committed {
		return min(max(next, queue.Min), queue.Max), nil
	}
	return store.SearchSlots(index, ref, queue, func(s store.Slot) bool { return g.waitsFor(ref.ID, s) })
}

// UnreadFrom is [CountUnread] within a batch.
func UnreadFrom(b *store.Batch, t *store.Topic, firstQueue int32) int64 {
	for _, ref := range b.QueuesOf(t) {
		if ref.ID >= firstQueue {
			b.Slots(ref) // writes those of this entry
		}
	}
	count, err := CountUnread(&b.Tables, b.Writes, t, firstQueue)
	b.OK(err)
	return count
}

// CountUnread counts the messages in a topic's queues, from one id up, that some group
// has yet to consume. If no group's progress is known, that is all of them.
func CountUnread(s *store.Tables, index store.Reader, t *store.Topic, firstQueue int32) (count int64, _ error) {
	r, err := ConsumersOf(s, index, t)
	if err != nil {
		return 0, err
	}
	if len(r.Groups) == 0 {
		r.Groups = []*Progress{{}}
	}
	for _, ref := range s.QueuesOf(t) {
		if ref.ID < firstQueue {
			continue
		}
		queue := s.Bounds.Get(ref)
		from := queue.Max
		for _, g := range r.Groups {
			first, err := g.FirstUnread(index, ref, queue)
			if err != nil {
				return 0, err
			}
			from = min(from, first)
		}
		count += queue.Max - from
	}
	return count, nil
}
