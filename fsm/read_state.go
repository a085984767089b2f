package fsm

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/commitlog"
)

// readState is the store as one batch left it. Its tables can be read for ever.
// Its index and its records can be read while it is pinned.
type readState struct {
	tables
	index *pebble.Snapshot
	log   *commitlog.Log

	pins  atomic.Int64 // the newest has one of the store's; at 0 it is closed for good
	store *store
}

// pin keeps the files as they are until unpin. It fails if a newer readState has
// been published, and all readers have left this one.
func (s *readState) pin() bool {
	for pins := s.pins.Load(); pins > 0; pins = s.pins.Load() {
		if s.pins.CompareAndSwap(pins, pins+1) {
			return true
		}
	}
	return false
}

// unpin undoes a pin that succeeded.
func (s *readState) unpin() {
	if s.pins.Add(-1) == 0 {
		_ = s.index.Close() // it only unlinks the snapshot, and cannot fail
		s.store.readStates.remove(s)
	}
}

// diskUsage estimates the room that some keys take in the index's files as they are now.
func (s *readState) diskUsage(of span) (bytes uint64, err error) {
	return s.store.index.EstimateDiskUsage(of.from, of.until)
}

// publish passes install the store as it is between two batches. The previous
// readState can be pinned until install returns, so readers always find one.
func (s *store) publish(install func(*readState)) {
	next := &readState{tables: s.freeze(), index: s.index.NewSnapshot(), log: s.log, store: s}
	next.pins.Store(1)
	s.readStates.add(next)
	install(next)
	if s.newest != nil {
		s.newest.unpin()
	}
	s.newest = next
}

// openReadStates are those that are pinned.
type openReadStates struct {
	mu      sync.Mutex // no other lock is taken under it
	removed sync.Cond
	all     []*readState // oldest first
}

func (o *openReadStates) add(s *readState) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = append(o.all, s)
}

func (o *openReadStates) remove(s *readState) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = slices.DeleteFunc(o.all, func(other *readState) bool { return other == s })
	o.removed.Broadcast()
}

// awaitNoneBefore returns when nobody can read the state from before a Raft index
// any more. The store must have committed that index.
func (o *openReadStates) awaitNoneBefore(applied uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.all[0].applied < applied {
		o.removed.Wait()
	}
}
