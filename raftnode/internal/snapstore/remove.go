package snapstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tminusmq/tminus/internal/durable"
)

// To free a whole segment at once holds up the Raft log's syncs for a tenth of a
// second, and so do the many tables that a large index has replaced since the
// last snapshot. So space is given back in steps.
const (
	shrinkStepBytes = 8 << 20
	shrinkPause     = 10 * time.Millisecond
)

// remove deletes a snapshot's directory. It is renamed first, so that a crash
// leaves nothing that looks like a snapshot.
func remove(dir string) error {
	renamed := dir + draftSuffix
	if err := os.Rename(dir, renamed); err != nil {
		return err
	}
	if err := durable.SyncDir(filepath.Dir(dir)); err != nil {
		return err
	}
	err := filepath.WalkDir(renamed, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return errors.Join(shrink(path), os.Remove(path))
	})
	return errors.Join(err, os.RemoveAll(renamed))
}

// shrink empties a file in steps, unless the state or another snapshot still has it.
func shrink(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Sys().(*syscall.Stat_t).Nlink > 1 {
		return err
	}
	for size := info.Size(); size > 0 && err == nil; {
		step := min(size, shrinkStepBytes)
		size -= step
		err = os.Truncate(path, size)
		time.Sleep(shrinkPause * time.Duration(step) / shrinkStepBytes)
	}
	return err
}
