package store

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/commitlog"
)

// ReadState is the store as one batch left it. Its tables can be read for ever.
// Its index and its records can be read while it is pinned.
type ReadState struct {
	Tables
	Index *pebble.Snapshot
	Log   *commitlog.Log

	pins  atomic.Int64 // the newest has one of the store's; at 0 it is closed for good
	store *Store
}

// Pin keeps the files as they are until unpin. It fails if a newer ReadState has
// been published, and all readers have left this one.
func (s *ReadState) Pin() bool {
	for pins := s.pins.Load(); pins > 0; pins = s.pins.Load() {
		if s.pins.CompareAndSwap(pins, pins+1) {
			return true
		}
	}
	return false
}

// Unpin undoes a pin that succeeded.
func (s *ReadState) Unpin() {
	if s.pins.Add(-1) == 0 {
		_ = s.Index.Close() // it only unlinks the snapshot, and cannot fail
		s.store.readStates.remove(s)
	}
}

// DiskUsage estimates the room that some keys take in the index's files as they are now.
func (s *ReadState) DiskUsage(of Span) (bytes uint64, err error) {
	return s.store.Index.EstimateDiskUsage(of.From, of.Until)
}

// Publish passes install the store as it is between two batches. The previous
// ReadState can be pinned until install returns, so readers always find one.
func (s *Store) Publish(install func(*ReadState)) {
	next := &ReadState{Tables: s.freeze(), Index: s.Index.NewSnapshot(), Log: s.Log, store: s}
	next.pins.Store(1)
	s.readStates.add(next)
	install(next)
	if s.newest != nil {
		s.newest.Unpin()
	}
	s.newest = next
}

// openReadStates are those that are pinned.
type openReadStates struct {
	mu      sync.Mutex // no other lock is taken under it
	removed sync.Cond
	all     []*ReadState // oldest first
}

func (o *openReadStates) add(s *ReadState) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = append(o.all, s)
}

func (o *openReadStates) remove(s *ReadState) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = slices.DeleteFunc(o.all, func(other *ReadState) bool { return other == s })
	o.removed.Broadcast()
}

// awaitNoneBefore returns when nobody can read the state from before a Raft index
// any more. The store must have committed that index.
func (o *openReadStates) awaitNoneBefore(applied uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.all[0].Applied < applied {
		o.removed.Wait()
	}
}
