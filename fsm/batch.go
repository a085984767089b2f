package fsm

import (
	"net/netip"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport/record"
)

// batch is the store while entries are applied to it.
//
// A disk error is no outcome of a command, so commands do not return it: the
// first is kept in err, and ends the batch before anything is committed.
type batch struct {
	*store
	writes *pebble.Batch
	host   netip.AddrPort // of the leader that proposed the current entry
	err    error

	version  Version // whose rules the current entry applies by
	entrySum uint64  // of the hashes of its writes

	released func(level int, due time.Time)
	parked   record.Record // the one that is ending
	lastRun  releaseRun    // the last that an entry was looked for in

	// What is written or worked out once, at the end.
	resized    map[queueRef]struct{}
	counted    map[int]struct{}
	recounted  map[int64]struct{}   // segments, by base
	staleHeads map[topicID]struct{} // until then, these heads are too early at worst
	changed    map[subject]struct{} // whom to wake
}

func newBatch(s *store, released func(level int, due time.Time)) *batch {
	return &batch{
		store:      s,
		released:   released,
		writes:     s.index.NewIndexedBatch(),
		resized:    make(map[queueRef]struct{}),
		counted:    make(map[int]struct{}),
		recounted:  make(map[int64]struct{}),
		staleHeads: make(map[topicID]struct{}),
		changed:    make(map[subject]struct{}),
	}
}

func (b *batch) applyEntry(entry Committed) []Result {
	head, commands, err := decodeEntry(entry.Data)
	if !b.ok(err) {
		return nil
	}
	b.applied, b.host = entry.Index, head.host
	b.version, b.active, b.entrySum = head.version, max(b.active, head.version), 0
	before := b.now
	b.advanceTime(head.now)
	results := make([]Result, len(commands))
	for i, command := range commands {
		if results[i].Err = b.version.Admits(command); results[i].Err == nil {
			results[i] = command.apply(b)
		}
		if b.err != nil {
			return nil
		}
	}
	b.closeRuns()
	if b.version >= version2 {
		b.hashEntry(before)
	}
	return results
}

func (b *batch) advanceTime(now int64) {
	// A new leader's clock may lag the old one's. If log time went back, a
	// message that was already released would look early.
	if now <= b.now {
		return
	}
	if receiptPeriod(now) != receiptPeriod(b.now) {
		b.forgetReceipts(now)
	}
	b.now = now
}

// commit's own writes are in no entry's hash, since replicas cut their batches differently.
func (b *batch) commit() error {
	// Within each loop the keys differ, so their order leaves no trace.
	for ref := range b.resized {
		if bounds, exists := b.bounds.Lookup(ref); exists {
			b.put(newKey(spaceBounds).queue(ref), bounds.code)
		}
	}
	for level := range b.counted {
		b.put(newKey(spaceTally).uint32(uint32(level)), b.tallies[level].code)
	}
	for base := range b.recounted {
		b.saveKeptBytes(base)
	}
	for topic := range b.staleHeads {
		b.ok(b.findTimerHead(b.writes, topic, b.timersOf(topic)))
	}
	b.logEnd = b.log.End()
	b.put(newKey(spaceProgress), b.progress.code)
	b.put(newKey(spaceVersion), b.versionState.code)
	b.indexWrites += int64(b.writes.Count())
	// The log comes first: a reader follows the index into it without a lock.
	if b.ok(b.log.Flush()) {
		b.ok(b.writes.Commit(pebble.NoSync))
	}
	return b.err
}

// ok notes err, and reports whether the batch is still sound.
func (b *batch) ok(err error) bool {
	if b.err == nil {
		b.err = err
	}
	return b.err == nil
}

func (b *batch) get(k key, value codec.Func) bool {
	found, err := get(b.writes, k, value)
	return b.ok(err) && found
}

func (b *batch) put(k key, value codec.Func) {
	encoded := b.encoder.Encode(value)
	b.hashWrite(writeSet, k, encoded)
	b.ok(b.writes.Set(k, encoded, nil))
}

func (b *batch) delete(k key) {
	b.hashWrite(writeDelete, k, nil)
	b.ok(b.writes.Delete(k, nil))
}

func (b *batch) deleteAll(s span) {
	b.hashWrite(writeDeleteRange, s.from, s.until)
	b.ok(b.writes.DeleteRange(s.from, s.until, nil))
}

func (b *batch) wake(s subject) { b.changed[s] = struct{}{} }
