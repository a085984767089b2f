package store

import (
	"net/netip"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Batch is the store while entries are applied to it.
//
// A disk error is no outcome of a command, so commands do not return it: the
// first is kept in Err, and ends the batch before anything is committed.
type Batch struct {
	*Store
	Writes *pebble.Batch  // to read the index with what the batch has written
	Host   netip.AddrPort // of the leader that proposed the current entry
	Err    error

	Version    command.Version // whose rules the current entry applies by
	TimeBefore int64           // the log's time before it
	entrySum   uint64          // of the hashes of its writes

	// What is written or worked out once, at the end.
	resized   map[QueueRef]struct{}
	counted   map[int]struct{}
	recounted map[int64]struct{}   // segments, by base
	changed   map[Subject]struct{} // whom to wake
}

// NewBatch begins a batch. The caller must close it.
func NewBatch(s *Store) *Batch {
	return &Batch{
		Store:     s,
		Writes:    s.Index.NewIndexedBatch(),
		resized:   make(map[QueueRef]struct{}),
		counted:   make(map[int]struct{}),
		recounted: make(map[int64]struct{}),
		changed:   make(map[Subject]struct{}),
	}
}

// BeginEntry takes on what the leader stamped on the entry at a Raft index.
func (b *Batch) BeginEntry(index uint64, head command.Stamp) {
	b.Applied, b.Host, b.Version = index, head.Host, head.Version
	b.ActiveVersion = max(b.ActiveVersion, head.Version)
	b.TimeBefore, b.entrySum = b.Now, 0
	// A new leader's clock may lag the old one's. If log time went back, a
	// message that was already released would look early.
	b.Now = max(b.Now, head.Now)
}

// EndEntry follows an entry's last command.
func (b *Batch) EndEntry() {
	b.CloseRuns()
	if b.Version >= command.Version2 {
		b.hashEntry()
	}
}

// Commit writes the batch atomically. Its own writes are in no entry's hash, since
// replicas cut their batches differently.
func (b *Batch) Commit() error {
	// Within each loop the keys differ, so their order leaves no trace.
	for ref := range b.resized {
		if bounds, exists := b.Bounds.Lookup(ref); exists {
			b.Put(NewKey(SpaceBounds).Queue(ref), bounds.Code)
		}
	}
	for level := range b.counted {
		b.Put(NewKey(SpaceTally).Uint32(uint32(level)), b.Tallies[level].Code)
	}
	b.saveTopicTallies()
	for base := range b.recounted {
		b.saveKeptBytes(base)
	}
	b.LogEnd = b.Log.End()
	b.Put(NewKey(SpaceProgress), b.Progress.Code)
	b.Put(NewKey(SpaceVersion), b.VersionState.Code)
	b.IndexWrites += int64(b.Writes.Count())
	// The log comes first: a checkpoint follows the index into it at any moment.
	if b.OK(b.Log.Flush()) {
		b.OK(b.Writes.Commit(pebble.NoSync))
	}
	return b.Err
}

// OK notes err, and reports whether the batch is still sound.
func (b *Batch) OK(err error) bool {
	if b.Err == nil {
		b.Err = err
	}
	return b.Err == nil
}

// Get reads one value, and reports whether it exists.
func (b *Batch) Get(k Key, value codec.Func) bool {
	found, err := Get(b.Writes, k, value)
	return b.OK(err) && found
}

// Put sets a key. It, Delete and DeleteAll are the only ways to write to the
// index, because they keep the running hash.
func (b *Batch) Put(k Key, value codec.Func) {
	encoded := b.encoder.Encode(value)
	b.hashWrite(writeSet, k, encoded)
	b.OK(b.Writes.Set(k, encoded, nil))
}

// Delete removes a key.
func (b *Batch) Delete(k Key) {
	b.hashWrite(writeDelete, k, nil)
	b.OK(b.Writes.Delete(k, nil))
}

// DeleteAll removes a range of keys.
func (b *Batch) DeleteAll(s Span) {
	b.hashWrite(writeDeleteRange, s.From, s.Until)
	b.OK(b.Writes.DeleteRange(s.From, s.Until, nil))
}

// Wake has those who wait on a subject woken, once the batch is published.
func (b *Batch) Wake(s Subject) { b.changed[s] = struct{}{} }

// Close gives the batch's memory back, whether or not it was committed.
func (b *Batch) Close() { _ = b.Writes.Close() } // it only recycles memory

// Changed returns whom to wake once the batch is published.
func (b *Batch) Changed() map[Subject]struct{} { return b.changed }

// DeleteWhere deletes the keys with a prefix that match accepts, or all if it is nil.
func (b *Batch) DeleteWhere(prefix Key, match func(Key) bool) {
	b.OK(Scan(b.Writes, Prefixed(prefix), func(k Key, _ []byte) (bool, error) {
		if match == nil || match(k) {
			b.Delete(slices.Clone(k))
		}
		return true, nil
	}))
}
