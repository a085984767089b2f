package pace

import (
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// compaction is Pebble's name for the writes of one.
const compaction vfs.DiskWriteCategory = "pebble-compaction"

// FS returns the disk, with writes to Pebble's tables paced. Only flushes and
// compactions write those, and they hold no lock meanwhile.
//
// A compaction crawls, unless behind reports that the index needs it soon. It is
// asked at each new table. A flush never crawls: a snapshot may be waiting for it.
func (p *Pacer) FS(behind func() bool) vfs.FS { return pacedFS{vfs.Default, p, behind} }

type pacedFS struct {
	vfs.FS
	pacer  *Pacer
	behind func() bool
}

func (fs pacedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	if err != nil || filepath.Ext(name) != ".sst" {
		return file, err
	}
	switch p := fs.pacer; {
	case category != compaction:
		return pacedFile{file, p, &p.flushes, fastRate}, nil
	case fs.behind():
		return pacedFile{file, p, &p.compactions, fastRate}, nil
	default:
		return pacedFile{file, p, &p.compactions, slowRate}, nil
	}
}

func (fs pacedFS) Unwrap() vfs.FS { return fs.FS }

type pacedFile struct {
	vfs.File
	pacer   *Pacer
	account *account
	rate    rate
}

func (f pacedFile) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	f.pacer.spend(f.account, n, f.rate)
	return n, err
}
