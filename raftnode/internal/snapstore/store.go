// Package snapstore keeps Raft snapshots without copying the state.
//
// A snapshot is a numbered directory: a checkpoint of hard links, and a
// manifest. It is built under a temporary name, and one rename commits it. Only
// the newest counts. A backup is a stream of all its bytes. A follower that is too
// far behind gets a transfer, of only those that it lacks.
package snapstore

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/damage"
	"github.com/tminusmq/tminus/internal/durable"
)

const draftSuffix = ".tmp"

// Store implements raft.SnapshotStore.
type Store struct {
	// Verify checks a snapshot before it is streamed. It may be replaced until then.
	Verify func(*fsm.Checkpoint) error

	dir      string
	incoming incoming

	mu           sync.Mutex // guards the fields below, and every snapshot's holders
	newest       *snapshot
	transfers    int
	lastTransfer time.Time // when one last ended
}

type snapshot struct {
	Manifest
	number  uint64
	encoded []byte // the manifest's file
	ticket  ticket
	holders int // those who read it, and the store while it is the newest
}

func newSnapshot(m Manifest, number uint64, encoded []byte) *snapshot {
	return &snapshot{Manifest: m, number: number, encoded: encoded, ticket: sha256.Sum256(encoded), holders: 1}
}

// Open opens the store in dir, and removes all but the newest snapshot. If that
// cannot be read it is an error: an older one would skip entries silently.
func Open(dir string) (*Store, error) {
	if err := durable.MkdirAll(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir) // sorted by name, and so by number
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, Verify: (*fsm.Checkpoint).Verify}
	for _, entry := range slices.Backward(entries) {
		path := filepath.Join(dir, entry.Name())
		number, notSnapshot := strconv.ParseUint(entry.Name(), 10, 64)
		switch {
		case notSnapshot == nil && s.newest == nil:
			s.newest, err = load(path, number)
		case notSnapshot == nil || strings.HasSuffix(path, draftSuffix):
			err = os.RemoveAll(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func load(dir string, number uint64) (*snapshot, error) {
	name := filepath.Join(dir, manifestName)
	encoded, err := os.ReadFile(name)
	if err != nil {
		return nil, damage.Mark(err)
	}
	manifest, err := decodeManifest(encoded, dir)
	if !errors.Is(err, command.ErrNewerVersion) {
		err = damage.Mark(err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return newSnapshot(manifest, number, encoded), nil
}

// VerifyManifest reads the newest snapshot's manifest as the next start will.
func (s *Store) VerifyManifest() error {
	held := s.Hold()
	if held == nil {
		return nil
	}
	_, err := load(held.Checkpoint.Dir, held.number)
	return errors.Join(err, held.Close())
}

// Newest returns the newest snapshot's manifest, or a zero one if there is none.
func (s *Store) Newest() Manifest {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newest == nil {
		return Manifest{}
	}
	return s.newest.Manifest
}

// List implements raft.SnapshotStore.
func (s *Store) List() ([]*raft.SnapshotMeta, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newest == nil {
		return nil, nil
	}
	return []*raft.SnapshotMeta{s.newest.meta()}, nil
}

func (s *snapshot) id() string { return fmt.Sprintf("%010d", s.number) }

func (s *snapshot) meta() *raft.SnapshotMeta {
	return &raft.SnapshotMeta{
		Version: raft.SnapshotVersionMax, ID: s.id(), Size: TicketBytes,
		Index: s.Index, Term: s.Term, Configuration: s.Configuration, ConfigurationIndex: s.ConfigurationIndex,
	}
}

// commit makes a complete draft the newest snapshot, and returns its id.
func (s *Store) commit(m Manifest, encoded []byte) (string, error) {
	s.mu.Lock()
	previous, next := s.newest, newSnapshot(m, 1, encoded)
	if previous != nil {
		next.number = previous.number + 1
		// A snapshot of our own may finish after a later one was installed. The
		// log that would lead from it to the present is gone.
		if m.Index < previous.Index {
			s.mu.Unlock()
			return "", fmt.Errorf("the snapshot at index %d was overtaken by one at %d", m.Index, previous.Index)
		}
	}
	dir := filepath.Join(s.dir, next.id())
	err := durable.Rename(m.Checkpoint.Dir, dir)
	if err == nil {
		m.Checkpoint.Dir, s.newest = dir, next
	}
	s.mu.Unlock()
	if err != nil || previous == nil {
		return next.id(), err
	}
	return next.id(), s.release(previous)
}

// release removes a snapshot when its last holder lets go.
func (s *Store) release(held *snapshot) error {
	s.mu.Lock()
	held.holders--
	unused := held.holders == 0
	s.mu.Unlock()
	if !unused {
		return nil
	}
	return remove(held.Checkpoint.Dir)
}

// SentWithin reports whether a snapshot is being sent to a follower, or lately was.
func (s *Store) SentWithin(d time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.transfers > 0 || time.Since(s.lastTransfer) < d
}

func (s *Store) countTransfer(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.transfers, s.lastTransfer = s.transfers+change, time.Now()
}
