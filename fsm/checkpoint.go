package fsm

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Checkpoint is a durable copy of the state at one Raft index. Its large files
// are hard links to the state's own, so taking one copies next to nothing.
type Checkpoint struct {
	Dir          string `json:"-"`
	AppliedIndex uint64 `json:"appliedIndex"`
	Files        []File `json:"files"` // the index's, and then the segments in order
}

// File is one file of a [Checkpoint].
type File struct {
	Name string `json:"name"` // below the checkpoint's directory, with slashes

	// Size is how much of the file belongs to the checkpoint. The last segment
	// of the commit log goes on growing.
	Size int64 `json:"size"`

	// Checksum is a CRC-32. A segment has none: the index has one per record.
	Checksum uint32 `json:"checksum,omitempty"`
}

// IsSegment reports whether the file belongs to the commit log, not to the index.
func (f File) IsSegment() bool { return path.Dir(f.Name) == store.LogDir }

// Base returns the first position in a segment.
func (f File) Base() int64 {
	base, _ := commitlog.BaseOf(path.Base(f.Name)) // the log passes over a file of any other name
	return base
}

// Covers reports whether the file is the segment that holds a record.
func (f File) Covers(at commitlog.Location) bool {
	return f.IsSegment() && at.Position >= f.Base() && at.Position+int64(at.Size) <= f.Base()+f.Size
}

// isTable reports whether the file is one of the index's immutable tables.
func (f File) isTable() bool { return path.Ext(f.Name) == ".sst" }

// Checkpoint writes a checkpoint into dir, an empty directory on the state's
// file system. Apply goes on meanwhile, and the checkpoint covers at least what
// was applied before the call. Every file is synced; the directories are not.
//
// It also removes the segments that retention has emptied, after waiting for the
// reads that began before that.
func (s *State) Checkpoint(dir string) (*Checkpoint, error) {
	c := &Checkpoint{Dir: dir}
	err := s.withStore(func(st *store.Store) error {
		// With no write-ahead log, Pebble's checkpoint holds only what is flushed.
		if err := st.Index.Flush(); err != nil {
			return err
		}
		if err := st.Index.Checkpoint(filepath.Join(dir, store.IndexDir)); err != nil {
			return err
		}
		if err := c.listIndex(s.checksums); err != nil {
			return err
		}
		s.checksums = c.tableChecksums()
		return c.linkLog(st)
	})
	return c, err
}

func (c *Checkpoint) listIndex(known map[string]uint32) error {
	entries, err := os.ReadDir(filepath.Join(c.Dir, store.IndexDir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		f := File{Name: path.Join(store.IndexDir, entry.Name()), Size: info.Size()}
		if f.Checksum = known[f.Name]; f.Checksum == 0 {
			if f.Checksum, err = checksumFile(c.Path(f)); err != nil {
				return err
			}
		}
		c.Files = append(c.Files, f)
	}
	return nil
}

// linkLog adds the commit log, up to the end that the checkpoint's own index
// records. The live index may be further on by now.
func (c *Checkpoint) linkLog(st *store.Store) error {
	index, err := store.OpenFrozenIndex(filepath.Join(c.Dir, store.IndexDir))
	if err != nil {
		return err
	}
	covered, err := store.ReadProgress(index)
	kept, keptErr := store.ReadKeptBytes(index)
	if err := errors.Join(err, keptErr, index.Close(), c.MakeDirs()); err != nil {
		return err
	}
	c.AppliedIndex = covered.Applied
	// Only now may files go: an earlier checkpoint of the index would still need
	// them. The last snapshot has links of its own.
	if err := st.DropSegments(covered, kept); err != nil {
		return err
	}
	segments, err := st.Log.Link(filepath.Join(c.Dir, store.LogDir), covered.LogEnd)
	for _, segment := range segments {
		c.Files = append(c.Files, File{Name: path.Join(store.LogDir, segment.Name), Size: segment.Size})
	}
	return err
}

// MakeDirs makes the directories that the checkpoint's files belong in.
func (c *Checkpoint) MakeDirs() error { return makeDirs(c.Dir) }

func makeDirs(dir string) error {
	return errors.Join(os.MkdirAll(filepath.Join(dir, store.IndexDir), 0o700), os.MkdirAll(filepath.Join(dir, store.LogDir), 0o700))
}

// unpack replaces dir by a working copy of c, which may be nil.
func (c *Checkpoint) unpack(dir string) error {
	if c != nil {
		if err := c.checkBeforeOpening(); err != nil {
			return err
		}
	}
	err := errors.Join(os.RemoveAll(dir), makeDirs(dir))
	if err != nil || c == nil {
		return err
	}
	for _, f := range c.Files {
		target := filepath.Join(dir, filepath.FromSlash(f.Name))
		if f.IsSegment() || f.isTable() {
			err = os.Link(c.Path(f), target)
		} else {
			err = vfs.Copy(vfs.Default, c.Path(f), target) // Pebble may write to it
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Checkpoint) tableChecksums() map[string]uint32 {
	if c == nil {
		return nil
	}
	checksums := make(map[string]uint32)
	for _, f := range c.Files {
		if f.isTable() {
			checksums[f.Name] = f.Checksum
		}
	}
	return checksums
}

// Bytes returns the size of all files.
func (c *Checkpoint) Bytes() (total int64) {
	for _, f := range c.Files {
		total += f.Size
	}
	return total
}

// Find returns the file of that name.
func (c *Checkpoint) Find(name string) (File, bool) {
	if i := slices.IndexFunc(c.Files, func(f File) bool { return f.Name == name }); i >= 0 {
		return c.Files[i], true
	}
	return File{}, false
}

// Immutable returns the files that no state which is opened from the checkpoint
// writes to: the tables, and all segments but the last.
func (c *Checkpoint) Immutable() (files []File) {
	for i, f := range c.Files {
		if f.isTable() || f.IsSegment() && i < len(c.Files)-1 {
			files = append(files, f)
		}
	}
	return files
}

// Path returns where one of the checkpoint's files is.
func (c *Checkpoint) Path(f File) string { return filepath.Join(c.Dir, filepath.FromSlash(f.Name)) }

func checksumFile(name string) (uint32, error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return sum.Sum32(), errors.Join(err, file.Close())
}
