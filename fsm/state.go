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
// one Checkpoint; any number may read beside them.
type State struct {
	dir     string
	options Options
	signals signals
	pacer   *pace.Pacer  // of the index's background work
	version atomic.Int64 // the store's active one, as of the last batch

	// Lock order: life, then mu, then signals.mu.
	life   sync.RWMutex // held to use the store's files; exclusively to replace them
	closed bool
	mu     sync.RWMutex // guards the store's tables; Apply holds it for a batch
	store  *store       // replaced under both locks

	released func(level int, due time.Time) // guarded by mu
}

// Open builds the state in dir from a checkpoint, or empty if that is nil.
// Whatever dir held before is removed.
func Open(dir string, from *Checkpoint, options Options) (*State, error) {
	pacer := pace.New()
	st, err := openStore(dir, from, options, pacer)
	if err != nil {
		return nil, err
	}
	s := &State{dir: dir, options: options, pacer: pacer, store: st, released: func(int, time.Time) {}}
	s.version.Store(int64(st.active))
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
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store, s.closed = st, false
	s.version.Store(int64(st.active))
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
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = observe
}

// Committed is an encoded [Entry] at its place in the Raft log.
type Committed struct {
	Index uint64
	Data  []byte
}

// Apply carries out entries as one atomic batch, and returns the results of
// each one's commands. An entry that the state already covers is skipped, and
// its results are nil. After an error the state must not be used.
func (s *State) Apply(entries []Committed) ([][]Result, error) {
	s.life.RLock()
	defer s.life.RUnlock()
	results := make([][]Result, len(entries))
	if s.closed {
		return results, ErrClosed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.apply(entries, results)
	if err != nil {
		// Memory is now ahead of the index, so no reader may get the lock first. A
		// pull would find no slots below the queue's end, and pass over those offsets.
		s.options.Fail(err)
	}
	return results, err
}

func (s *State) apply(entries []Committed, results [][]Result) error {
	b := newBatch(s.store, s.released)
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
	s.version.Store(int64(b.active))
	s.signals.raise(b.changed)
	return nil
}

// withFiles runs use while the store's files stay open. An error from it means
// that they have failed, unless it is one of the answers that a read may give.
func (s *State) withFiles(use func(*store) error) error {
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
func (s *State) Progress() Progress {
	s.mu.RLock()
	defer s.mu.RUnlock()
	st := s.store
	return Progress{
		AppliedIndex: st.applied, LogStart: st.logStart, LogEnd: st.logEnd, Time: fromNanos(st.now),
		PendingBytes: st.pendingBytes, Topics: len(st.topics), IndexWrites: st.indexWrites,
		Droppable: st.droppable(),
	}
}
