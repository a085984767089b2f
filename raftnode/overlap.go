package raftnode

import (
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/raftnode/internal/logstore"
)

// overlappingLog lets a leader sync an entry while its followers do. Raft itself
// would first sync and then send, and so wait for two disks in a row.
//
// Raft counts the leader's copy as soon as StoreLogs returns. That is harmless as
// long as it cannot commit without a follower, and hears from none too soon: the
// transport holds each reply back until [overlappingLog.awaitSynced] returns.
type overlappingLog struct {
	*logstore.Store
	node *Node

	latest atomic.Pointer[backgroundWrite]
	recent recentEntries
}

type backgroundWrite struct {
	first uint64
	done  chan struct{}
	err   error
}

// StoreLogs implements raft.LogStore. Raft calls it from one goroutine.
func (l *overlappingLog) StoreLogs(entries []*raft.Log) error {
	if err := l.awaitSynced(entries[0].Index); err != nil {
		return err
	}
	defer l.recent.add(entries) // a failed write ends the process
	if !l.mayOverlap(entries) {
		return l.Store.StoreLogs(entries)
	}
	write := &backgroundWrite{first: entries[0].Index, done: make(chan struct{})}
	l.latest.Store(write)
	go func() {
		defer close(write.done)
		write.err = l.Store.StoreLogs(entries)
	}()
	return nil
}

// mayOverlap leaves out changes of membership, so the voters cannot change while
// a write is in the background.
func (l *overlappingLog) mayOverlap(entries []*raft.Log) bool {
	n := l.node
	return n.running.Load() && n.raft.State() == raft.Leader &&
		!slices.ContainsFunc(entries, func(entry *raft.Log) bool { return entry.Type != raft.LogCommand }) &&
		slices.ContainsFunc(n.Members(), func(m Member) bool { return m.Voter && m.ID != n.ID() })
}

// awaitSynced waits until the entries up to an index are on the disk.
func (l *overlappingLog) awaitSynced(index uint64) error {
	write := l.latest.Load()
	if write == nil || index < write.first {
		return nil
	}
	<-write.done
	return write.err
}

// StoreLog implements raft.LogStore.
func (l *overlappingLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// GetLog implements raft.LogStore.
func (l *overlappingLog) GetLog(index uint64, entry *raft.Log) error {
	if l.recent.get(index, entry) {
		return nil
	}
	if err := l.awaitSynced(index); err != nil {
		return err
	}
	return l.Store.GetLog(index, entry)
}

// DeleteRange implements raft.LogStore.
func (l *overlappingLog) DeleteRange(from, to uint64) error {
	if err := l.awaitSynced(to); err != nil {
		return err
	}
	l.recent.clear()
	return l.Store.DeleteRange(from, to)
}
