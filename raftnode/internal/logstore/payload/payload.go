// Package payload keeps the data of large Raft entries in plain files.
//
// Bolt copies a leaf, with every value in it, at each append. So a large entry's
// data is written here and synced first, and the entry in Bolt holds a [Ref].
//
// A file is filled from its start, and used again once no entry refers to it:
// syncing blocks that a file has already costs a third of syncing new ones. The
// files say nothing about themselves. Their owner checks what it reads.
package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tminusmq/tminus/internal/durable"
)

const (
	// fileBytes is where a file counts as full. Its last payload may go past that.
	fileBytes = 4 << 20

	// maxSpareFiles covers what is written between two snapshots, by default.
	maxSpareFiles = 32

	// blockBytes aligns payloads, so that a torn write cannot harm an earlier one.
	blockBytes = 4 << 10

	refBytes = 12
)

// File numbers a file. The first is 1.
type File uint32

// Ref says where a payload is.
type Ref struct {
	File         File
	Offset, Size uint32
}

// Encode returns a Ref as an entry holds it.
func (r Ref) Encode() []byte {
	be := binary.BigEndian
	return be.AppendUint32(be.AppendUint32(be.AppendUint32(make([]byte, 0, refBytes), uint32(r.File)), r.Offset), r.Size)
}

// Decode undoes [Ref.Encode].
func Decode(encoded []byte) (Ref, error) {
	if len(encoded) != refBytes {
		return Ref{}, fmt.Errorf("a reference to a payload has %d bytes", len(encoded))
	}
	be := binary.BigEndian
	return Ref{File(be.Uint32(encoded)), be.Uint32(encoded[4:]), be.Uint32(encoded[8:])}, nil
}

// Files is a directory of payloads. Read is safe beside any other call; the rest
// is for one goroutine at a time.
type Files struct {
	dir     string
	used    []File // every file but the spare ones
	spare   []File
	highest File

	open *os.File // being filled, or nil
	next Ref      // where in it the next payload goes
}

// Open lists a directory, which need not exist yet. All that is in it counts as
// used until the first [Files.Keep].
func Open(dir string) (*Files, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	f := &Files{dir: dir}
	for _, entry := range entries {
		if n, err := strconv.ParseUint(entry.Name(), 10, 32); err == nil {
			f.used, f.highest = append(f.used, File(n)), max(f.highest, File(n))
		}
	}
	return f, nil
}

// Path returns a file's name.
func (f *Files) Path(file File) string { return filepath.Join(f.dir, fmt.Sprintf("%06d", file)) }

// Write adds a payload, which is durable after the next [Files.Sync].
func (f *Files) Write(data []byte) (Ref, error) {
	if f.open == nil || f.next.Offset >= fileBytes {
		if err := f.roll(); err != nil {
			return Ref{}, err
		}
	}
	ref := Ref{f.next.File, f.next.Offset, uint32(len(data))}
	f.next.Offset += (ref.Size + blockBytes - 1) / blockBytes * blockBytes
	_, err := f.open.WriteAt(data, int64(ref.Offset))
	return ref, err
}

func (f *Files) roll() (err error) {
	if f.open != nil {
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	if len(f.spare) == 0 {
		f.highest++
		f.spare = append(f.spare, f.highest)
	}
	f.next, f.spare = Ref{File: f.spare[0]}, f.spare[1:]
	f.used = append(f.used, f.next.File)
	if err := durable.MkdirAll(f.dir); err != nil {
		return err
	}
	if f.open, err = os.OpenFile(f.Path(f.next.File), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return err
	}
	return durable.SyncDir(f.dir)
}

// Sync makes what was written durable.
func (f *Files) Sync() error { return durable.SyncData(f.open) }

// Read returns the payload that a Ref points to.
func (f *Files) Read(ref Ref) ([]byte, error) {
	file, err := os.Open(f.Path(ref.File))
	if err != nil {
		return nil, err
	}
	data := make([]byte, ref.Size)
	if _, err = file.ReadAt(data, int64(ref.Offset)); err != nil {
		err = fmt.Errorf("%s: %w", file.Name(), err)
	}
	return data, errors.Join(err, file.Close())
}

// Keep gives up every file but those that are wanted, and the one being filled.
func (f *Files) Keep(wanted map[File]bool) (err error) {
	f.used = slices.DeleteFunc(f.used, func(file File) bool {
		switch {
		case wanted[file] || f.open != nil && file == f.next.File:
			return false
		case len(f.spare) < maxSpareFiles:
			f.spare = append(f.spare, file)
		default:
			err = errors.Join(err, os.Remove(f.Path(file)))
		}
		return true
	})
	return err
}

// Close closes the file that is being filled.
func (f *Files) Close() error {
	if f.open == nil {
		return nil
	}
	defer func() { f.open = nil }()
	return f.open.Close()
}
