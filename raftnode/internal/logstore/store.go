// Package logstore is the Raft log and the stable store.
//
// A raft-boltdb file holds the node's id, its term and vote, and the manifest of the log,
// whose entries package wal keeps. This package adds what Bolt lacks: a checksum on
// its values, and a check of the whole file at start.
package logstore

import (
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/tminusmq/tminus/raftnode/internal/logstore/wal"
	"github.com/tminusmq/tminus/raftnode/internal/watchdog"
)

// Store implements raft.LogStore and raft.StableStore.
type Store struct {
	// Writes is busy while a file is being written.
	Writes watchdog.Watchdog

	path string
	bolt *raftboltdb.BoltStore
	fail func(error)

	log     *wal.Log    // nil until the log of format 1 has been upgraded
	entries entryReader // the log, of either format

	// Lock order: writeMu, then stableMu.
	writeMu  sync.Mutex // serialises writes
	stableMu sync.RWMutex
	stable   stable
}

type entryReader interface {
	Bounds() (first, last uint64)
	Read(index uint64, entry *raft.Log) error
}

// write runs one change to the files. Raft would carry on after a failed write,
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
	first, _ := s.entries.Bounds()
	return first, nil
}

// LastIndex implements raft.LogStore.
func (s *Store) LastIndex() (uint64, error) {
	_, last := s.entries.Bounds()
	return last, nil
}

// GetLog implements raft.LogStore.
func (s *Store) GetLog(index uint64, entry *raft.Log) error {
	return s.check(s.entries.Read(index, entry))
}

// StoreLog implements raft.LogStore.
func (s *Store) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore.
func (s *Store) StoreLogs(entries []*raft.Log) error {
	return s.write(func() error { return s.log.Append(entries) })
}

// DeleteRange implements raft.LogStore. Raft calls it only to drop a tail that
// conflicts with the leader's log; the head is left to [Store.TrimStep].
func (s *Store) DeleteRange(from, _ uint64) error {
	return s.write(func() error { return s.log.DeleteFrom(from) })
}

// TrimStep is [wal.Log.TrimStep].
func (s *Store) TrimStep(below uint64, keepBytes int64) (trimmed bool, err error) {
	err = s.write(func() error {
		trimmed, err = s.log.TrimStep(below, keepBytes)
		return err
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
		err := s.log.Read(index, &entry)
		if err == nil && entry.Term == term || err != nil && !errors.Is(err, raft.ErrLogNotFound) {
			return err
		}
		return s.log.StartWith(&raft.Log{Index: index, Term: term, Type: raft.LogNoop})
	})
}

// Close closes the files.
func (s *Store) Close() (err error) {
	if s.log != nil {
		err = s.log.Close()
	}
	return errors.Join(err, s.bolt.Close())
}
