package snapstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/tminusmq/tminus/fsm"
)

// incomingSuffix follows the Raft index in the name of the directory that a
// transfer fills. It outlives a broken transfer and a restart, so that the next
// transfer, also of a later snapshot or from another leader, goes on from there.
const incomingSuffix = ".incoming"

// incoming is the one snapshot that is being received, or waits to be installed.
type incoming struct {
	mu       sync.Mutex // held all through a transfer; guards the directory too
	complete *fsm.Checkpoint
	ticket   ticket
}

// findIncoming returns the directory of an earlier transfer and its index, or "".
func (s *Store) findIncoming() (dir string, index uint64, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if number, is := strings.CutSuffix(entry.Name(), incomingSuffix); is {
			index, _ = strconv.ParseUint(number, 10, 64) // 0 counts as outdated
			return filepath.Join(s.dir, entry.Name()), index, nil
		}
	}
	return "", 0, err
}

// prepareIncoming gives a snapshot a directory, with those of its files that an
// earlier transfer has begun.
func (s *Store) prepareIncoming(m Manifest) error {
	c := m.Checkpoint
	c.Dir = filepath.Join(s.dir, strconv.FormatUint(m.Index, 10)+incomingSuffix)
	earlier, _, err := s.findIncoming()
	if err == nil && earlier != "" && earlier != c.Dir {
		err = os.Rename(earlier, c.Dir)
	}
	if err != nil {
		return err
	}
	if err := c.MakeDirs(); err != nil {
		return err
	}
	sizes := make(map[string]int64)
	for _, f := range c.Files {
		sizes[c.Path(f)] = f.Size
	}
	return filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size, wanted := sizes[path]; wanted && info.Size() <= size {
			return nil
		}
		return os.Remove(path) // not truncated: it may be a link to this node's own
	})
}

// takeIncoming moves the snapshot that a ticket names to dir, which is empty.
func (s *Store) takeIncoming(name []byte, dir string) (*fsm.Checkpoint, error) {
	in := &s.incoming
	if !in.mu.TryLock() { // Raft's main loop must not wait for a transfer
		return nil, errors.New("another snapshot is being received")
	}
	defer in.mu.Unlock()
	c := in.complete
	if c == nil || string(name) != string(in.ticket[:]) {
		return nil, errors.New("that snapshot has not been received")
	}
	in.complete = nil
	if err := os.Remove(dir); err != nil {
		return nil, err
	}
	received := c.Dir
	c.Dir = dir
	return c, os.Rename(received, dir)
}

// dropIncoming removes a transfer that this node has passed by way of the log.
func (s *Store) dropIncoming(passed uint64) error {
	in := &s.incoming
	if !in.mu.TryLock() {
		return nil
	}
	defer in.mu.Unlock()
	dir, index, err := s.findIncoming()
	if dir == "" || index > passed {
		return err
	}
	in.complete = nil
	return os.RemoveAll(dir)
}
