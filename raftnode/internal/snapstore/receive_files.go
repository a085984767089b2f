package snapstore

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/internal/damage"
)

// linkUnchanged gives an incoming snapshot the files that this node's own has
// already, and that will never change. So it leaves out the last segment of each:
// a start cuts the one back, and Apply appends to the other.
func linkUnchanged(own, incoming *fsm.Checkpoint) error {
	has := make(map[fsm.File]bool)
	for _, f := range own.Immutable() {
		has[f] = true
	}
	for _, f := range incoming.Immutable() {
		if !has[f] {
			continue
		}
		err := os.Link(own.Path(f), incoming.Path(f))
		if err != nil && !errors.Is(err, os.ErrExist) && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// receiveFile completes a file. That of an index is then verified; a segment can
// be only once the index is whole.
func (r *receiver) receiveFile(i int) error {
	c := r.manifest.Checkpoint
	f := c.Files[i]
	if err := r.complete(i); err != nil {
		return err
	}
	if err := c.VerifyFile(f); !damage.Is(err) {
		return err
	}
	// What was there may have been another leader's file of that name.
	if err := os.Remove(c.Path(f)); err != nil {
		return err
	}
	if err := r.complete(i); err != nil {
		return err
	}
	return c.VerifyFile(f)
}

// complete appends what a file lacks: from the working state as far as that has
// it, and then from the sender.
func (r *receiver) complete(i int) (err error) {
	f := r.manifest.Checkpoint.Files[i]
	file, err := os.OpenFile(r.manifest.Checkpoint.Path(f), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Sync(), file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	for own := f.IsSegment(); size < f.Size; {
		var part []byte
		var fetchErr error
		wanted := min(f.Size-size, maxPartBytes)
		if own {
			part = readUpTo(filepath.Join(r.local.StateDir, f.Name), size, wanted)
			own = int64(len(part)) == wanted
		} else {
			part, fetchErr = r.fetch(i, size, wanted)
		}
		// Syncing each part keeps the Raft log's syncs from waiting for a whole segment.
		_, err := file.Write(part)
		if err := errors.Join(fetchErr, err, file.Sync(), r.showProgress()); err != nil {
			return err
		}
		size += int64(len(part))
	}
	return r.showProgress()
}

// readUpTo returns what can be read of a part of a file. The sender has the rest.
func readUpTo(name string, offset, size int64) []byte {
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // it was only read
	part := make([]byte, size)
	n, _ := file.ReadAt(part, offset)
	return part[:n]
}
