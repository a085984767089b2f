package store

import (
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Replicas keep a running hash of what entries have done to them, not of the
// entries themselves: those are the same everywhere even if the rules are not.
// It covers each write to the index, and the index has a checksum of each record.

// A replica remembers the hash at the first entry in each of the last few seconds
// of the log's time. All replicas choose the same entries, so they can compare
// while one is behind.
const (
	hashInterval = int64(time.Second)
	keptHashes   = 16
)

// entryHash is the running hash after the entry at a Raft index.
type entryHash struct {
	Index, Sum uint64
}

// The kinds of write, as they are hashed.
const (
	writeSet = iota
	writeDelete
	writeDeleteRange
)

// hashWrite adds to a sum, because map order decides the order of some writes.
func (b *Batch) hashWrite(kind uint64, k Key, value []byte) {
	b.entrySum += hashWords(kind, xxhash.Sum64(k), xxhash.Sum64(value))
}

// hashEntry adds the current entry to the running hash.
func (b *Batch) hashEntry() {
	b.Hash = hashWords(b.Hash, b.entrySum, b.Applied, uint64(b.Now), uint64(b.Log.End()), uint64(b.LogStart), uint64(b.ActiveVersion))
	if b.Now/hashInterval != b.TimeBefore/hashInterval {
		b.RecentHashes = append(b.RecentHashes[max(len(b.RecentHashes)-keptHashes+1, 0):], entryHash{b.Applied, b.Hash})
	}
}

func hashWords(words ...uint64) uint64 {
	data := make([]byte, 0, 64)
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return xxhash.Sum64(data)
}
