package logstore

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/internal/damage"
	"github.com/tminusmq/tminus/raftnode/internal/logstore/wal"
)

// Scrub reads what Bolt holds, and about maxBytes of the entries from an
// index on. It returns where to go on, and how much of those it read: nothing at the end
// of the log. What it finds is its caller's to act on, and is not passed to fail.
func (s *Store) Scrub(from uint64, maxBytes int64) (next uint64, bytes int64, err error) {
	err = damage.Mark(guardPages(func() error { return new(stable).load(s.bolt) }))
	first, last := s.log.Bounds()
	for next = max(from, first, 1); err == nil && bytes < maxBytes && next <= last; next++ {
		var entry raft.Log
		if err = s.log.Read(next, &entry); errors.Is(err, raft.ErrLogNotFound) { // it has just been deleted
			err = nil
		}
		bytes += wal.Footprint(len(entry.Data))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", s.path, err)
	}
	return next, bytes, err
}
