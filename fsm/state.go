package fsm

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/pace"
)

// State is one replica's state. One goroutine may call Apply and Restore, and
// one Checkpoint; any number may read its [View] beside them.
type State struct {
	dir     string
	options Options
	signals signals
	pacer   *pace.Pacer // of the index's background work
	view    atomic.Pointer[View]

	// Lock order: life, then signals.mu.
	life   sync.RWMutex // held to use the store's files; exclusively to replace them
	closed bool
	store  *store

	released atomic.Pointer[func(level int, due time.Time)]
}

// Open builds the state in dir from a checkpoint, or empty if that is nil.
// Whatever dir held before is removed.
func Open(dir string, from *Checkpoint, options Options) (*State, error) {
	pacer := pace.New()
	st, err := openStore(dir, from, options, pacer)
	if err != nil {
		return nil, err
	}
	s := &State{dir: dir, options: options, pacer: pacer, store: st}
	s.ObserveReleases(func(int, time.Time) {})
	s.publish()
	return s, nil
}

// Restore replaces the state by a checkpoint. After an error it is closed.
func (s *State) Restore(from *Checkpoint) error {
	s.pacer.Suspend()
	defer s.pacer.Resume()
	s.life.Lock()
	defer s.life.Unlock()
	if s.closed {
		return ErrClosed
	}
	s.closed = true
	if err := s.store.close(); err != nil {
		return err
	}
	st, err := openStore(s.dir, from, s.options, s.pacer)
	if err != nil {
		return err
	}
	s.store, s.closed = st, false
	s.publish()
	s.signals.raiseAll()
	return nil
}

// Close waits for readers and closes the files.
func (s *State) Close() error {
	s.pacer.Suspend()
	defer s.pacer.Resume()
	s.life.Lock()
	defer s.life.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	return s.store.close()
}

// ObserveReleases has Apply call observe for each delayed message that it
// releases, replays included. Level 0 stands for timers. observe must be quick,
// and must not use the state.
func (s *State) ObserveReleases(observe func(level int, due time.Time)) {
	s.released.Store(&observe)
}

// Committed is an encoded [Entry] at its place in the Raft log.
type Committed struct {
	Index uint64
	Data  []byte
}

// Apply carries out entries as one atomic batch, and returns the results of
// each one's commands. An entry that the state already covers is skipped, and
// its results are nil. After an error, readers stay at the last whole batch, and
// no other applies.
func (s *State) Apply(entries []Committed) ([][]Result, error) {
	s.life.RLock()
	defer s.life.RUnlock()
	results := make([][]Result, len(entries))
	if s.closed {
		return results, ErrClosed
	}
	if s.store.failure == nil {
		s.store.failure = s.apply(entries, results)
	}
	if s.store.failure != nil {
		s.options.Fail(s.store.failure)
	}
	return results, s.store.failure
}

func (s *State) apply(entries []Committed, results [][]Result) error {
	b := newBatch(s.store, *s.released.Load())
	defer b.writes.Close() //nolint:errcheck // it only recycles memory
	for i, entry := range entries {
		if entry.Index <= b.applied {
			continue
		}
		results[i] = b.applyEntry(entry)
		if b.err != nil {
			return fmt.Errorf("apply Raft entry %d: %w", entry.Index, b.err)
		}
	}
	s.pacer.AddCredit(b.writes.Len())
	if err := b.commit(); err != nil {
		return err
	}
	s.publish()
	s.signals.raise(b.changed)
	return nil
}

// withStore runs use while the store's files stay open. An error from it means
// that they have failed, unless it is one of the answers that a read may give.
func (s *State) withStore(use func(*store) error) error {
	s.life.RLock()
	defer s.life.RUnlock()
	if s.closed {
		return ErrClosed
	}
	err := use(s.store)
	if err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrNoTopic) && !errors.Is(err, ErrNoQueue) {
		s.options.Fail(err)
	}
	return err
}

// Progress says how far a replica has come.
type Progress struct {
	AppliedIndex uint64
	LogStart     int64     // before this position there are only the records that retention has kept
	LogEnd       int64     // the position of the next record
	Time         time.Time // the log's time
	PendingBytes int64     // what releasing every delayed message would append
	Topics       int

	// IndexWrites counts the keys set or deleted since Open or Restore. It is a
	// measure of this replica's work, and no part of the state.
	IndexWrites int64

	// Droppable says that the next checkpoint will remove a segment's file.
	Droppable bool
}

// Progress returns how far this replica has come.
func (v *View) Progress() Progress {
	st := v.own
	return Progress{
		AppliedIndex: st.applied, LogStart: st.logStart, LogEnd: st.logEnd, Time: fromNanos(st.now),
		PendingBytes: st.pendingBytes, Topics: st.topics.Len(), IndexWrites: st.indexWrites,
		Droppable: st.droppable(),
	}
}
