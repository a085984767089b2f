package fsm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tminusmq/tminus/fsm/internal/commitlog"
)

// Verify reads every byte of the checkpoint. Its error names the damaged file.
func (c *Checkpoint) Verify() (err error) {
	if err := c.checkFiles(func(File) bool { return true }); err != nil {
		return err
	}
	index, err := openFrozenIndex(filepath.Join(c.Dir, indexDir))
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(c.Dir, indexDir), err)
	}
	defer func() { err = errors.Join(err, index.Close()) }()
	covered, err := readProgress(index)
	if err != nil {
		return err
	}
	log, err := commitlog.OpenReadOnly(filepath.Join(c.Dir, logDir), covered.logEnd)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	var record []byte
	next := covered.logStart
	err = scanRecords(index, covered, 0, func(at location) (_ bool, err error) {
		if at.Position > next {
			return false, nil
		}
		next = max(next, at.Position+int64(at.Size))
		record, err = log.Read(record[:0], at)
		return true, err
	})
	if err == nil && next != covered.logEnd {
		err = fmt.Errorf("%s: the index lacks the record at position %d", c.Dir, next)
	}
	return err
}

// checkFiles checks the size of every file, and the checksum of the chosen ones.
// Pebble checks its tables as it reads them, but would take damage to its other
// files for a torn write, and quietly open an older state.
func (c *Checkpoint) checkFiles(readWhole func(File) bool) error {
	for _, f := range c.Files {
		info, err := os.Stat(c.path(f))
		if err != nil {
			return err
		}
		if info.Size() < f.Size || info.Size() > f.Size && !f.isSegment() {
			return fmt.Errorf("%s has %d bytes, but should have %d", c.path(f), info.Size(), f.Size)
		}
		if f.isSegment() || !readWhole(f) {
			continue
		}
		if sum, err := checksumFile(c.path(f)); err != nil {
			return err
		} else if sum != f.Checksum {
			return fmt.Errorf("%s fails its checksum", c.path(f))
		}
	}
	return nil
}
