package fsm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/internal/damage"
)

// Verify reads every byte of the checkpoint. Its error names the damaged file.
func (c *Checkpoint) Verify() error {
	if err := c.VerifyFiles(); err != nil {
		return err
	}
	return c.VerifyRecords(nil, nil)
}

// VerifyFiles is [Checkpoint.VerifyFile] for all of them.
func (c *Checkpoint) VerifyFiles() error {
	for _, f := range c.Files {
		if err := c.VerifyFile(f); err != nil {
			return err
		}
	}
	return nil
}

// VerifyFile reads all of a file of the index. Of a segment it checks only the size.
func (c *Checkpoint) VerifyFile(f File) error {
	if err := c.checkSize(f); err != nil || f.IsSegment() {
		return err
	}
	sum, err := checksumFile(c.Path(f))
	switch {
	case err != nil:
		return damage.Mark(err)
	case sum != f.Checksum:
		return damage.Mark(fmt.Errorf("%s fails its checksum", c.Path(f)))
	case !f.isTable():
		return nil
	}
	// A table that was damaged before its first checkpoint matches that checksum.
	if err := store.VerifyTable(c.Path(f)); err != nil {
		return damage.Mark(fmt.Errorf("%s: %w", c.Path(f), err))
	}
	return nil
}

func (c *Checkpoint) checkSize(f File) error {
	info, err := os.Stat(c.Path(f))
	if err == nil && (info.Size() < f.Size || info.Size() > f.Size && !f.IsSegment()) {
		err = fmt.Errorf("%s has %d bytes, but should have %d", c.Path(f), info.Size(), f.Size)
	}
	return damage.Mark(err)
}

// checkBeforeOpening leaves out what is checked when it is read. Pebble checks its
// tables so, but would take damage to its other files for a torn write, and
// quietly open an older state.
func (c *Checkpoint) checkBeforeOpening() error {
	for _, f := range c.Files {
		check := c.VerifyFile
		if f.isTable() {
			check = c.checkSize
		}
		if err := check(f); err != nil {
			return err
		}
	}
	return nil
}

// VerifyRecords checks every record against the checkpoint's index, which the
// caller has verified. With a repairer, it replaces those that are damaged.
// proceed, unless it is nil, is called after each record, and its error ends the work.
func (c *Checkpoint) VerifyRecords(repairer commitlog.Repairer, proceed func() error) (err error) {
	index, err := store.OpenFrozenIndex(filepath.Join(c.Dir, store.IndexDir))
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(c.Dir, store.IndexDir), err)
	}
	defer func() { err = errors.Join(err, index.Close()) }()
	covered, err := store.ReadProgress(index)
	if err != nil {
		return err
	}
	log, err := commitlog.OpenReadOnly(filepath.Join(c.Dir, store.LogDir), covered.LogEnd)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	log.RepairFrom(repairer)

	reader, next := log.NewReader(), covered.LogStart
	err = store.ScanRecords(index, covered, 0, func(at commitlog.Location) (bool, error) {
		if at.Position > next {
			return false, nil
		}
		next = max(next, at.Position+int64(at.Size))
		_, err := reader.Read(at)
		if err == nil && proceed != nil {
			err = proceed()
		}
		return true, err
	})
	if err == nil && next != covered.LogEnd {
		err = damage.Mark(fmt.Errorf("%s: the index lacks the record at position %d", c.Dir, next))
	}
	return err
}
