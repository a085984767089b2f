package snapstore

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"
)

// TicketBytes is the size of a snapshot as Raft sees it. Raft would stream a whole
// snapshot on each attempt, so the files go ahead by [Held.Send], and Raft carries
// only the hash of the manifest, which tells the follower what to install.
const TicketBytes = sha256.Size

type ticket [TicketBytes]byte

// Held is a snapshot whose files stay until it is closed. It reads as its ticket.
type Held struct {
	*snapshot
	io.Reader
	store  *Store
	closed bool
}

// Open implements raft.SnapshotStore. The reader is a [*Held].
func (s *Store) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	held := s.Hold()
	if held == nil {
		return nil, nil, errNoSnapshot
	}
	if held.id() != id {
		return nil, nil, errors.Join(fmt.Errorf("snapshot %s has been replaced by a newer one", id), held.Close())
	}
	return held.meta(), held, nil
}

var errNoSnapshot = errors.New("this node has no data yet")

// Hold returns the newest snapshot, or nil if there is none.
func (s *Store) Hold() *Held {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newest == nil {
		return nil
	}
	s.newest.holders++
	return &Held{snapshot: s.newest, Reader: bytes.NewReader(s.newest.ticket[:]), store: s}
}

// Close lets go of the snapshot. It may be called again.
func (h *Held) Close() error {
	if h.closed {
		return nil
	}
	h.closed = true
	return h.store.release(h.snapshot)
}
