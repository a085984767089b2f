package fsm

import (
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/pace"
	"github.com/tminusmq/tminus/fsm/internal/schedules"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// ErrClosed says that the state has been closed.
var ErrClosed = errors.New("the state is closed")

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
	store  *store.Store

	// These go with the store. Apply has the first two, and Checkpoint the third.
	failure   error // of a batch, which has left the tables ahead of the index
	keyHints  messages.KeyHints
	checksums map[string]uint32 // of the index's immutable files, by name

	released atomic.Pointer[func(level int, due time.Time)]
}

// Open builds the state in dir from a checkpoint, or empty if that is nil.
// Whatever dir held before is removed.
func Open(dir string, from *Checkpoint, options Options) (*State, error) {
	s := &State{dir: dir, options: options, pacer: pace.New()}
	s.ObserveReleases(func(int, time.Time) {})
	if err := s.open(from); err != nil {
		return nil, err
	}
	return s, nil
}

// open replaces whatever is in the state's directory by a checkpoint, or by nothing.
func (s *State) open(from *Checkpoint) error {
	if err := from.unpack(s.dir); err != nil {
		return err
	}
	st, err := store.Open(s.dir, store.Options{Logger: s.options.Logger, Fail: s.options.Fail, Repairer: s.options.Repairer, Pacer: s.pacer})
	if err != nil {
		return err
	}
	if err := errors.Join(groups.Load(st), messages.Load(st), schedules.Load(st)); err != nil {
		return errors.Join(store.IndexError(filepath.Join(s.dir, store.IndexDir), err), st.Close())
	}
	s.store, s.failure, s.keyHints, s.checksums = st, nil, messages.KeyHints{}, from.tableChecksums()
	s.publish()
	return nil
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
	if err := s.store.Close(); err != nil {
		return err
	}
	if err := s.open(from); err != nil {
		return err
	}
	s.closed = false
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
	return s.store.Close()
}

// ObserveReleases has Apply call observe for each delayed message that it
// releases, replays included. Level 0 stands for timers. If the topic's pace held the message
// back, due is when that let it go. observe must be quick, and must not use the state.
func (s *State) ObserveReleases(observe func(level int, due time.Time)) {
	s.released.Store(&observe)
}

// withStore runs use while the store's files stay open. An error from it means
// that they have failed, unless it is one of the answers that a read may give.
func (s *State) withStore(use func(*store.Store) error) error {
	s.life.RLock()
	defer s.life.RUnlock()
	if s.closed {
		return ErrClosed
	}
	err := use(s.store)
	if err != nil && !errors.Is(err, command.ErrNotFound) && !errors.Is(err, command.ErrNoTopic) && !errors.Is(err, command.ErrNoQueue) {
		s.options.Fail(err)
	}
	return err
}

// Version returns the active version, which new entries are written under.
//
// Version 1 has no [command.RaiseVersion]. Its state is taken to be at the lowest version,
// and gets there with the first entry that is written so.
func (s *State) Version() command.Version {
	return max(s.View().own.ActiveVersion, command.LowestVersion)
}
