package raftnode

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/damage"
	"github.com/tminusmq/tminus/internal/durable"
	"github.com/tminusmq/tminus/raftnode/internal/logstore"
	"github.com/tminusmq/tminus/raftnode/internal/snapstore"
)

// What a data directory holds.
const (
	formatFile   = "FORMAT"
	lockFile     = "LOCK"
	logFile      = "raft.db"
	snapshotsDir = "snapshots"
	stateDir     = "state"     // rebuilt at each start
	restoreDir   = "restoring" // only while a backup is being restored

	faultFile     = "FAULT"     // only from a fault until the next start has dealt with it
	asideDir      = "set-aside" // only while the node is being refilled
	asideDraftDir = asideDir + ".tmp"
)

// What the format file may say.
const (
	format  = "tminus data directory, format 2\n"
	format1 = "tminus data directory, format 1\n"
)

// anyFormat is how every release, also a later one, begins its format file.
var anyFormat = regexp.MustCompile(`^tminus data directory, format [1-9][0-9]*\n`)

// dataDir is the durable part of a node, open and locked.
type dataDir struct {
	path      string
	outdated  bool // of format 1
	lock      io.Closer
	log       *logstore.Store
	snapshots *snapstore.Store
}

// lockDataDir takes a data directory for this process, and opens nothing in it.
func lockDataDir(path string) (*dataDir, error) {
	if err := durable.MkdirAll(path); err != nil {
		return nil, err
	}
	lock, err := vfs.Default.Lock(filepath.Join(path, lockFile))
	if err != nil {
		return nil, fmt.Errorf("lock the data directory %s, which another tminus may be using: %w", path, err)
	}
	return &dataDir{path: path, lock: lock}, nil
}

// openDataDir opens a data directory, and sets it up if it is new.
func openDataDir(path string, fail func(error)) (*dataDir, error) {
	d, err := lockDataDir(path)
	if err != nil {
		return nil, err
	}
	if err := d.open(fail); err != nil {
		return nil, errors.Join(withRemedy(err), d.close())
	}
	return d, nil
}

func (d *dataDir) open(fail func(error)) error {
	if !d.has(formatFile) {
		if err := d.create(); err != nil {
			return err
		}
	}
	if err := d.checkFormat(); err != nil {
		return err
	}
	// Either may be damaged, and the other then says whom to ask for a refill.
	var logErr, snapshotsErr error
	d.log, logErr = logstore.Open(d.join(logFile), fail)
	d.snapshots, snapshotsErr = snapstore.Open(d.join(snapshotsDir))
	if err := cmp.Or(logErr, snapshotsErr); err != nil {
		return err
	}
	first, err := d.log.FirstIndex()
	covered := d.snapshots.Newest().Index
	if err == nil && first > covered+1 {
		return damage.Mark(fmt.Errorf("%s lacks a snapshot: it covers entries up to %d, and the Raft log starts at %d",
			d.join(snapshotsDir), covered, first))
	}
	return err
}

// create makes the log and then the format file. Everything else comes later,
// so finding it here means that the format file was lost, not yet to be made.
func (d *dataDir) create() error {
	if d.has(snapshotsDir) || d.has(stateDir) || d.has(restoreDir) {
		return d.badFormat(fmt.Errorf("%s is missing from a directory that holds data", d.join(formatFile)))
	}
	if !d.has(logFile) {
		if err := logstore.Create(d.join(logFile), logstore.Identity{NodeID: newID()}); err != nil {
			return err
		}
	}
	return d.writeFormat()
}

// upgrade must precede the first write of anything that format 1 lacks, so that
// a release which would misread it refuses the directory. Verifying a directory
// does not upgrade it.
func (d *dataDir) upgrade() error {
	if d.outdated {
		if err := d.writeFormat(); err != nil {
			return err
		}
	}
	return d.log.Upgrade()
}

func (d *dataDir) writeFormat() error {
	return durable.Replace(d.join(formatFile), strings.NewReader(format))
}

// moveUp moves a closed data directory's content to its parent, the format file last.
func moveUp(dir string) error {
	return moveExisting(dir, filepath.Dir(dir), slices.Concat([]string{snapshotsDir}, logstore.Names(logFile), []string{formatFile}))
}

// moveExisting moves those of some names that a directory has to another, in order.
func moveExisting(from, to string, names []string) error {
	for _, name := range names {
		err := durable.Rename(filepath.Join(from, name), filepath.Join(to, name))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (d *dataDir) checkFormat() error {
	found, err := os.ReadFile(d.join(formatFile))
	d.outdated = string(found) == format1
	switch {
	case err != nil || string(found) == format || d.outdated:
		return err
	case anyFormat.Match(found):
		return fmt.Errorf("%s says %.60q, but this release reads only up to %q: %w",
			d.join(formatFile), found, format, command.ErrNewerVersion)
	}
	return d.badFormat(fmt.Errorf("%s says %.60q, which is no format of tminus", d.join(formatFile), found))
}

// badFormat is damage only beside a Raft log. Without one, --data may name a
// directory of another program, whose files a refill would remove.
func (d *dataDir) badFormat(err error) error {
	if d.has(logFile) {
		return damage.Mark(err)
	}
	return err
}

// alignLog makes the log agree with the newest snapshot.
func (d *dataDir) alignLog() error {
	if newest := d.snapshots.Newest(); newest.Index > 0 {
		return d.log.Align(newest.Index, newest.Term)
	}
	return nil
}

func (d *dataDir) join(name string) string { return filepath.Join(d.path, name) }

func (d *dataDir) has(name string) bool {
	_, err := os.Lstat(d.join(name))
	return !errors.Is(err, os.ErrNotExist)
}

func (d *dataDir) close() (err error) {
	if d.log != nil {
		err = d.log.Close()
	}
	return errors.Join(err, d.lock.Close())
}

// newID makes the id of a node or a cluster.
func newID() string {
	var id [6]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}
