package wal

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// maxSpareFiles covers what is written between two snapshots, by default.
const maxSpareFiles = 16

// files is the directory of segments.
type files struct {
	dir   string
	inUse map[int]bool // has each file that exists
}

// listFiles lists a directory, which need not exist yet.
func listFiles(dir string) (files, error) {
	f := files{dir, make(map[int]bool)}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return f, nil
	}
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			f.inUse[number] = false
		}
	}
	return f, err
}

func (f files) path(file int) string { return filepath.Join(f.dir, fmt.Sprintf("%06d", file)) }

// keepOnly makes all files spare but those that a manifest names.
func (f files) keepOnly(m Manifest) {
	for file := range f.inUse {
		f.inUse[file] = false
	}
	for _, r := range m.Runs {
		f.inUse[r.File] = true
	}
	if m.Tail != nil {
		f.inUse[m.Tail.File] = true
	}
}

func (f files) spare() []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.inUse)), func(file int) bool { return f.inUse[file] })
}

// take returns a spare file, or the number for a new one.
func (f files) take() (file int) {
	if spare := f.spare(); len(spare) > 0 {
		file = spare[0]
	} else {
		for file = 1; f.inUse[file]; file++ {
		}
	}
	f.inUse[file] = true
	return file
}

// removeSurplus removes one spare file if there are too many, and reports whether it did.
func (f files) removeSurplus() (bool, error) {
	spare := f.spare()
	if len(spare) <= maxSpareFiles {
		return false, nil
	}
	delete(f.inUse, spare[len(spare)-1])
	return true, os.Remove(f.path(spare[len(spare)-1]))
}

func (f files) read(file int, use func(segmentReader) error) error {
	opened, err := os.Open(f.path(file))
	if err != nil {
		return err
	}
	return errors.Join(use(segmentReader{opened}), opened.Close())
}
