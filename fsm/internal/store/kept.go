package store

import (
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/cow"
)

// Before the start of the log, only kept records count. The index lists them by
// position, and sums their bytes by segment.
//
// A kept message that [command.Compact] moves is copied byte for byte, and all that leads
// to it goes on naming its first position. One more key says where it is now. So
// its ids, its offset and its store time stay, and a reader needs that key only
// once the old segment has gone.

func keptKey(position int64) Key { return Draft(SpaceKept, 8).Add(position) }

// MovedKey leads from a kept message's first position to its copy.
func MovedKey(position int64) Key { return Draft(SpaceMoved, 8).Add(position) }

// Keep lists a record that the sweep passes, and leaves where it is.
func (b *Batch) Keep(at commitlog.Location) {
	b.Put(keptKey(at.Position), LocationValue(&at))
	b.countKept(at.Position, int64(at.Size))
}

// Unkeep is for a record that is no longer needed. One that the sweep has yet to
// reach is left to that.
func (b *Batch) Unkeep(at commitlog.Location) {
	if at.Position < b.LogStart {
		b.Delete(keptKey(at.Position))
		b.countKept(at.Position, -int64(at.Size))
	}
}

func (b *Batch) countKept(position, bytes int64) {
	base, _ := b.Log.Find(position)
	if total := b.Kept.Get(base) + bytes; total == 0 {
		b.Kept.Delete(base)
	} else {
		b.Kept.Set(base, total)
	}
	b.recounted[base] = struct{}{}
}

func (b *Batch) saveKeptBytes(base int64) {
	k := NewKey(SpaceKeptBytes).Int64(base)
	if bytes, keeps := b.Kept.Lookup(base); keeps {
		b.Put(k, codec.IntValue(&bytes))
	} else {
		b.Delete(k)
	}
}

// ReadKeptBytes returns the bytes of kept records, by the base of their segment.
func ReadKeptBytes(index Reader) (kept cow.Map[int64, int64], err error) {
	err = Scan(index, Prefixed(NewKey(SpaceKeptBytes)), func(k Key, value []byte) (bool, error) {
		var bytes int64
		err := codec.Decode(value, codec.IntValue(&bytes))
		kept.Set(k.Int64At(1), bytes)
		return true, err
	})
	return kept, err
}

// Droppable reports whether the log has a segment that the state does not need.
func (s *ReadState) Droppable() bool { return hasUnneededSegment(s.Log, s.LogStart, s.Kept) }

func hasUnneededSegment(log *commitlog.Log, start int64, kept cow.Map[int64, int64]) bool {
	current, before := log.Find(start)
	needed := kept.Len()
	if kept.Get(current) > 0 {
		needed--
	}
	return before > needed
}

// Locate returns where a message of a queue is stored now.
func (b *Batch) Locate(at commitlog.Location) commitlog.Location {
	if at.Position < b.LogStart {
		b.Get(MovedKey(at.Position), LocationValue(&at))
	}
	return at
}

// ScanKept visits the kept records from one position and below another.
func ScanKept(index Reader, from, until int64, visit func(commitlog.Location) (bool, error)) error {
	return Scan(index, Span{From: keptKey(from), Until: keptKey(until)}, func(_ Key, value []byte) (bool, error) {
		var at commitlog.Location
		if err := codec.Decode(value, LocationValue(&at)); err != nil {
			return false, err
		}
		return visit(at)
	})
}

// DropSegments removes the files that are not needed from some point of progress
// on. It first waits for the reads of earlier states, which may need them.
func (s *Store) DropSegments(from Progress, kept cow.Map[int64, int64]) error {
	if !hasUnneededSegment(s.Log, from.LogStart, kept) {
		return nil
	}
	s.readStates.awaitNoneBefore(from.Applied)
	return s.Log.Drop(from.LogStart, func(base int64) bool { return kept.Get(base) > 0 })
}
