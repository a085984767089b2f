package snapstore

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/internal/durable"
)

// Draft is a snapshot in the making. It is filled by [Draft.Capture], by
// [Draft.Receive] or, as a raft.SnapshotSink, by writing a ticket to it.
type Draft struct {
	Manifest
	store   *Store
	dir, id string
	ticket  []byte
}

// NewDraft begins a snapshot.
func (s *Store) NewDraft(m Manifest) (*Draft, error) {
	dir, err := os.MkdirTemp(s.dir, "*"+draftSuffix)
	return &Draft{Manifest: m, store: s, dir: dir}, err
}

// Create implements raft.SnapshotStore.
func (s *Store) Create(_ raft.SnapshotVersion, index, term uint64, c raft.Configuration, cIndex uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	return s.NewDraft(Manifest{Index: index, Term: term, Configuration: c, ConfigurationIndex: cIndex})
}

// Capture fills the draft with a checkpoint of this node's state.
func (d *Draft) Capture(state *fsm.State) (err error) {
	d.Checkpoint, err = state.Checkpoint(d.dir)
	return err
}

// Write takes a ticket, or a part of one.
func (d *Draft) Write(p []byte) (int, error) {
	if len(d.ticket)+len(p) > TicketBytes {
		return 0, errors.New("that is too long for a snapshot's ticket")
	}
	d.ticket = append(d.ticket, p...)
	return len(p), nil
}

// Close commits the snapshot. Raft restores from a snapshot only after it has
// closed it, so this is also the moment at which an install takes effect.
func (d *Draft) Close() error {
	if err := d.commit(); err != nil {
		return errors.Join(err, d.Cancel())
	}
	return nil
}

func (d *Draft) commit() (err error) {
	if d.ticket != nil {
		if d.Checkpoint, err = d.store.takeIncoming(d.ticket, d.dir); err != nil {
			return err
		}
	}
	if d.Checkpoint == nil {
		return errors.New("the snapshot is empty")
	}
	encoded, err := d.encode()
	if err != nil {
		return err
	}
	if err := durable.Create(filepath.Join(d.dir, manifestName), bytes.NewReader(encoded)); err != nil {
		return err
	}
	err = filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return durable.SyncDir(path)
	})
	if err != nil {
		return err
	}
	if d.id, err = d.store.commit(d.Manifest, encoded); err != nil {
		return err
	}
	_ = d.store.dropIncoming(d.Index) // the snapshot is committed, and the next tries again
	return nil
}

// Cancel discards the draft.
func (d *Draft) Cancel() error { return os.RemoveAll(d.dir) }

// ID names the snapshot once it is committed.
func (d *Draft) ID() string { return d.id }
