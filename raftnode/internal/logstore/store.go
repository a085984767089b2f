// Package logstore is the Raft log and the stable store, in one raft-boltdb file.
//
// It adds what Bolt lacks: a checksum on everything, a check of the whole file
// at start, trimming that is measured in bytes and done in small steps, and a
// cheaper place for the data of large entries.
package logstore

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/tminusmq/tminus/raftnode/internal/logstore/payload"
	"github.com/tminusmq/tminus/raftnode/internal/watchdog"
)

const (
	// One step of trimming holds Bolt's only writer for at most so many entries.
	trimStepEntries = 256

	// endMarkIndex holds a pseudo-entry whose term is an index that the log
	// reaches at least. It is written with each append. Without it, one flipped
	// bit in a page's count would drop the log's tail, and nothing would show.
	endMarkIndex = math.MaxUint64
)

// Store implements raft.LogStore and raft.StableStore.
type Store struct {
	// Writes is busy while the file is being written.
	Writes watchdog.Watchdog

	path string
	bolt *raftboltdb.BoltStore
	fail func(error)

	// Lock order: writeMu, then payloadMu or stableMu.
	writeMu sync.Mutex // serialises writes, and guards first and entries
	first   uint64     // the index that entries[0] belongs to
	entries []footprint

	payloadMu sync.RWMutex // keeps a payload from being overwritten while it is read
	payloads  *payload.Files

	stableMu sync.RWMutex
	stable   stable
}

// write runs one change to the file. Raft would carry on after a failed write,
// even as leader, so the failure is reported to the store's owner as well.
func (s *Store) write(change func() error) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.Writes.Enter()
	defer s.Writes.Leave()
	return s.check(guardPages(change))
}

func (s *Store) check(err error) error {
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		err = fmt.Errorf("%s: %w", s.path, err)
		s.fail(err)
	}
	return err
}

// FirstIndex implements raft.LogStore.
func (s *Store) FirstIndex() (uint64, error) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return min(s.first, s.last()), nil
}

// LastIndex implements raft.LogStore.
func (s *Store) LastIndex() (uint64, error) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return s.last(), nil
}

// last returns 0 for an empty log.
func (s *Store) last() uint64 {
	if len(s.entries) == 0 {
		return 0
	}
	return s.first + uint64(len(s.entries)) - 1
}

// GetLog implements raft.LogStore.
func (s *Store) GetLog(index uint64, entry *raft.Log) error {
	_, err := s.read(index, entry)
	return s.check(err)
}

// StoreLog implements raft.LogStore.
func (s *Store) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore.
func (s *Store) StoreLogs(entries []*raft.Log) error {
	return s.write(func() error {
		if len(s.entries) == 0 {
			s.first = entries[0].Index
		}
		if next := s.first + uint64(len(s.entries)); entries[0].Index != next {
			return fmt.Errorf("entry %d was appended where entry %d belongs", entries[0].Index, next)
		}
		return s.append(entries)
	})
}

func (s *Store) append(entries []*raft.Log) error {
	sealed, hasPayload := make([]*raft.Log, len(entries)), false
	for i, entry := range entries {
		var taken footprint
		var err error
		if sealed[i], taken, err = s.seal(*entry); err != nil {
			return err
		}
		s.entries, hasPayload = append(s.entries, taken), hasPayload || taken.file != 0
	}
	if hasPayload {
		if err := s.payloads.Sync(); err != nil {
			return err
		}
	}
	return s.put(s.last(), sealed...)
}

// put stores sealed entries and the end mark in one transaction.
func (s *Store) put(reaches uint64, sealed ...*raft.Log) error {
	return s.bolt.StoreLogs(append(slices.Clip(sealed), bare(raft.Log{Index: endMarkIndex, Term: reaches})))
}

// DeleteRange implements raft.LogStore. Raft calls it only to drop a tail that
// conflicts with the leader's log; the head is left to [Store.TrimStep].
func (s *Store) DeleteRange(from, _ uint64) error {
	return s.write(func() error {
		last := s.last()
		if from > last {
			return nil
		}
		s.entries = s.entries[:max(from, s.first)-s.first]
		if err := s.put(s.last()); err != nil {
			return err
		}
		return s.delete(from, last)
	})
}

func (s *Store) delete(from, to uint64) error {
	if err := s.bolt.DeleteRange(from, to); err != nil {
		return err
	}
	return s.freePayloads()
}

// TrimStep deletes a few of the oldest entries: only those below an index, and
// not the newest keepBytes of the log. It reports whether it deleted any.
func (s *Store) TrimStep(below uint64, keepBytes int64) (trimmed bool, err error) {
	err = s.write(func() error {
		spare := -keepBytes
		for _, entry := range s.entries {
			spare += int64(entry.bytes)
		}
		n := 0
		for ; spare > 0 && n < min(len(s.entries), trimStepEntries) && s.first+uint64(n) < below; n++ {
			spare -= int64(s.entries[n].bytes)
		}
		trimmed = n > 0
		if !trimmed {
			return nil
		}
		from := s.first
		s.first, s.entries = from+uint64(n), s.entries[n:]
		return s.delete(from, s.first-1)
	})
	return trimmed, err
}

// Align makes the log agree with a snapshot that came from elsewhere. If it
// lacks the snapshot's last entry, all up to that is replaced by a placeholder.
//
// Raft would keep the older entries, which may never have been committed, and
// could send them to a follower. And it needs the placeholder to match the
// leader's log at that index once later entries follow it.
func (s *Store) Align(index, term uint64) error {
	return s.write(func() error {
		var entry raft.Log
		_, err := s.read(index, &entry)
		if err == nil && entry.Term == term || err != nil && !errors.Is(err, raft.ErrLogNotFound) {
			return err
		}
		// A crash between these steps leaves a log that the next Align can finish.
		if err := s.put(0); err != nil {
			return err
		}
		if err := s.bolt.DeleteRange(0, index); err != nil {
			return err
		}
		if err := s.put(index, bare(raft.Log{Index: index, Term: term, Type: raft.LogNoop})); err != nil {
			return err
		}
		return s.scan()
	})
}

// Close closes the files.
func (s *Store) Close() error { return errors.Join(s.bolt.Close(), s.payloads.Close()) }
