package fsm

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/cow"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// Before the start of the log, only kept records count. The index lists them by
// position, and sums their bytes by segment.
//
// A kept message that [Compact] moves is copied byte for byte, and all that leads
// to it goes on naming its first position. One more key says where it is now. So
// its ids, its offset and its store time stay, and a reader needs that key only
// once the old segment has gone.

func keptKey(position int64) key  { return draft(spaceKept, 8).add(position) }
func movedKey(position int64) key { return draft(spaceMoved, 8).add(position) }

func (b *batch) keep(at location) {
	b.put(keptKey(at.Position), locationValue(&at))
	b.countKept(at.Position, int64(at.Size))
}

// unkeep is for a record that is no longer needed. One that the sweep has yet to
// reach is left to that.
func (b *batch) unkeep(at location) {
	if at.Position < b.logStart {
		b.delete(keptKey(at.Position))
		b.countKept(at.Position, -int64(at.Size))
	}
}

func (b *batch) countKept(position, bytes int64) {
	base, _ := b.log.Find(position)
	if total := b.kept.Get(base) + bytes; total == 0 {
		b.kept.Delete(base)
	} else {
		b.kept.Set(base, total)
	}
	b.recounted[base] = struct{}{}
}

func (b *batch) saveKeptBytes(base int64) {
	k := newKey(spaceKeptBytes).int64(base)
	if bytes, keeps := b.kept.Lookup(base); keeps {
		b.put(k, number(&bytes))
	} else {
		b.delete(k)
	}
}

// readKeptBytes returns the bytes of kept records, by the base of their segment.
func readKeptBytes(index pebble.Reader) (kept cow.Map[int64, int64], err error) {
	err = scan(index, prefixed(newKey(spaceKeptBytes)), func(k key, value []byte) (bool, error) {
		var bytes int64
		err := codec.Decode(value, number(&bytes))
		kept.Set(k.int64At(1), bytes)
		return true, err
	})
	return kept, err
}

// droppable reports whether the log has a segment that the state does not need.
func (s *readState) droppable() bool { return hasUnneededSegment(s.log, s.logStart, s.kept) }

func hasUnneededSegment(log *commitlog.Log, start int64, kept cow.Map[int64, int64]) bool {
	current, before := log.Find(start)
	needed := kept.Len()
	if kept.Get(current) > 0 {
		needed--
	}
	return before > needed
}

// locate returns where a message of a queue is stored now.
func (b *batch) locate(at location) location {
	if at.Position < b.logStart {
		b.get(movedKey(at.Position), locationValue(&at))
	}
	return at
}

// Compact copies the kept records between two positions to the end of the log.
type Compact struct {
	From, Until int64
	Quota       Quota
}

func (*Compact) kind() kind     { return kindCompact }
func (*Compact) since() Version { return version2 }

func (c *Compact) code(to *codec.Codec) {
	codec.Message(to, func(f *codec.Fields) {
		codec.IntField(f, 1, &c.From)
		codec.IntField(f, 2, &c.Until)
		codec.PositionalField(f, 3, c.Quota.code)
	})
}

func (c *Compact) apply(b *batch) Result {
	var records []location
	quota := c.Quota
	b.ok(scanKept(b.writes, max(c.From, 0), max(c.Until, 0), func(at location) (bool, error) {
		if !quota.spend(at.Size) {
			return false, nil
		}
		records = append(records, at)
		return true, nil
	}))
	for _, at := range records {
		r, ok := b.read(at)
		if !ok {
			break
		}
		if isParked(&r) {
			b.carryForward(&r, at)
		} else {
			copied := b.appendAsIs(&r)
			b.put(movedKey(r.Position), locationValue(&copied))
		}
		b.unkeep(at)
	}
	return Result{Count: len(records)}
}

func scanKept(index pebble.Reader, from, until int64, visit func(location) (bool, error)) error {
	return scan(index, span{from: keptKey(from), until: keptKey(until)}, func(_ key, value []byte) (bool, error) {
		var at location
		if err := codec.Decode(value, locationValue(&at)); err != nil {
			return false, err
		}
		return visit(at)
	})
}

func isParked(r *record.Record) bool {
	return r.Topic == transport.ScheduleTopic || r.Topic == transport.TimerTopic
}

// carryForward copies a parked record, if it is that of a pending message. Its id
// and its place in the order of release stay.
func (b *batch) carryForward(r *record.Record, at location) {
	d, found := b.delayed(r.Position)
	if !found || d.at != at {
		return
	}
	d.at = b.append(r)
	b.put(delayedKey(d.id), d.code)
	b.put(d.dueKey(), locationValue(&d.at))
	if d.stage == stageLevel {
		b.slots(levelRef(d.level)).replace(b, d.offset, d.slot())
	}
}
