package logstore

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/internal/damage"
)

// Scrub reads the node's id, term and vote, and about maxBytes of the entries from
// an index on. It returns where to go on, and how much it read: nothing at the end
// of the log. What it finds is its caller's to act on, and is not passed to fail.
func (s *Store) Scrub(from uint64, maxBytes int64) (next uint64, bytes int64, err error) {
	err = damage.Mark(guardPages(func() error { return new(stable).load(s.bolt) }))
	first, _ := s.FirstIndex() // it has no error
	for next = max(from, first, 1); err == nil && bytes < maxBytes; next++ {
		var taken footprint
		taken, err = s.read(next, new(raft.Log))
		if errors.Is(err, raft.ErrLogNotFound) {
			err = s.checkAbsent(next)
			if last, _ := s.LastIndex(); next > last {
				break
			}
		}
		bytes += int64(taken.bytes)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", s.path, err)
	}
	return next, bytes, err
}

// checkAbsent tells an entry that was trimmed, or is yet to be written, from one
// that is lost.
func (s *Store) checkAbsent(index uint64) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if index < s.first || index > s.last() {
		return nil
	}
	_, err := s.read(index, new(raft.Log))
	if errors.Is(err, raft.ErrLogNotFound) {
		return damage.Mark(fmt.Errorf("entry %d is missing", index))
	}
	return err
}
