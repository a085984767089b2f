package raftnode

import (
	"slices"
	"sync"

	"github.com/hashicorp/raft"
)

// The newest entries are kept for replication and Apply. Raft's own cache counts only
// entries, and so would hold on to hundreds of megabytes of large ones.
const (
	maxRecentEntries = 2 * maxAppendEntries
	maxRecentBytes   = 20 << 20
)

// recentEntries is the end of the log. Its zero value is empty.
type recentEntries struct {
	mu      sync.RWMutex
	entries []*raft.Log // consecutive
	bytes   int
}

func (r *recentEntries) add(entries []*raft.Log) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entry := range entries {
		r.entries, r.bytes = append(r.entries, entry), r.bytes+len(entry.Data)
	}
	for len(r.entries) > maxRecentEntries || len(r.entries) > 1 && r.bytes > maxRecentBytes {
		r.bytes -= len(r.entries[0].Data)
		r.entries = slices.Delete(r.entries, 0, 1)
	}
}

func (r *recentEntries) get(index uint64, entry *raft.Log) (found bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	i := slices.IndexFunc(r.entries, func(e *raft.Log) bool { return e.Index == index })
	if i >= 0 {
		*entry = *r.entries[i]
	}
	return i >= 0
}

func (r *recentEntries) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries, r.bytes = nil, 0
}
