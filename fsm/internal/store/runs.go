package store

import (
	"slices"

	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// An index key costs more than all else that is done for a message. So the two
// lists that only grow at their end, the commit log's records and each queue's
// slots, are stored in runs: what one Raft entry adds to a list goes under one
// key. Runs end with the entry and not with the batch, because replicas cut the
// same entries into different batches.

// MaxRun bounds what is decoded, or rewritten, to get at one item.
const MaxRun = 64

// list is a sequence of items whose numbers rise. A run's key ends in the number
// of its last item, so the first key at or above a number has that item.
type list[T any] struct {
	prefix Key
	number func(*T) int64
	code   func(*codec.Codec, *T)
}

func (l list[T]) runValue(items *[]T) codec.Func {
	return func(c *codec.Codec) { codec.List(c, items, l.code) }
}

// scanRuns visits runs, starting with the one that would hold from.
func (l list[T]) scanRuns(r Reader, from int64, visit func(Key, []T) (bool, error)) error {
	return Scan(r, Span{From: l.prefix.Int64(from), Until: l.prefix.End()}, func(k Key, value []byte) (bool, error) {
		var items []T
		if err := codec.Decode(value, l.runValue(&items)); err != nil {
			return false, err
		}
		return visit(k, items)
	})
}

// Scan visits the items from one number and below another, while visit returns true.
func (l list[T]) Scan(r Reader, from, until int64, visit func(*T) (bool, error)) error {
	if from >= until {
		return nil
	}
	return l.scanRuns(r, from, func(k Key, items []T) (bool, error) {
		for i := range items {
			if n := l.number(&items[i]); n >= until {
				return false, nil
			} else if n < from {
				continue
			}
			if more, err := visit(&items[i]); !more || err != nil {
				return false, err
			}
		}
		return k.Int64At(len(k)-8)+1 < until, nil
	})
}

// write stores a run, if it has items, and returns it emptied.
func (l list[T]) write(b *Batch, items []T) []T {
	if len(items) > 0 {
		b.Put(l.prefix.Int64(l.number(&items[len(items)-1])), l.runValue(&items))
	}
	return items[:0]
}

// Replace puts others, one or none, in the place of a numbered item.
func (l list[T]) Replace(b *Batch, number int64, others ...T) {
	b.OK(l.scanRuns(b.Writes, number, func(k Key, items []T) (bool, error) {
		if i := slices.IndexFunc(items, func(item T) bool { return l.number(&item) == number }); i >= 0 {
			items = slices.Replace(items, i, i+1, others...)
		}
		if len(items) == 0 {
			b.Delete(k)
		} else {
			b.Put(k, l.runValue(&items))
		}
		return false, nil
	}))
}

// Advance deletes the runs that are left behind when the list's start moves on.
// The first run may keep items before the start, which readers must not ask for.
func (l list[T]) Advance(b *Batch, from, to int64) {
	b.OK(Scan(b.Writes, Span{From: l.prefix.Int64(from), Until: l.prefix.Int64(to)}, func(k Key, _ []byte) (bool, error) {
		b.Delete(k)
		return true, nil
	}))
}

// openRuns are what the current entry has added to the lists, and not yet written.
type openRuns struct {
	records []commitlog.Location
	slots   map[QueueRef][]Slot
	spare   [][]Slot // emptied, for the next queue
}

// Records returns the list of records, with all that has been added to it.
func (b *Batch) Records() list[commitlog.Location] {
	b.open.records = RecordList.write(b, b.open.records)
	return RecordList
}

// Slots returns a queue's list, with all that has been added to it.
func (b *Batch) Slots(ref QueueRef) list[Slot] {
	slots := slotList(ref)
	if run, isOpen := b.open.slots[ref]; isOpen {
		b.open.spare = append(b.open.spare, slots.write(b, run))
		delete(b.open.slots, ref)
	}
	return slots
}

// CloseRuns writes all that the current entry has added to the lists.
func (b *Batch) CloseRuns() {
	b.Records()
	for ref := range b.open.slots {
		b.Slots(ref)
	}
}
