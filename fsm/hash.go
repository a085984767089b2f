package fsm

import (
	"encoding/binary"
	"slices"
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

// Hash is the running hash after one entry.
type Hash struct {
	Index uint64 `json:"index"`
	Sum   uint64 `json:"sum"`
}

// The kinds of write, as they are hashed.
const (
	writeSet = iota
	writeDelete
	writeDeleteRange
)

// hashWrite adds to a sum, because map order decides the order of some writes.
func (b *batch) hashWrite(kind uint64, k key, value []byte) {
	b.entrySum += hashWords(kind, xxhash.Sum64(k), xxhash.Sum64(value))
}

// hashEntry ends an entry that began when the log's time was before.
func (b *batch) hashEntry(before int64) {
	b.hash = hashWords(b.hash, b.entrySum, b.applied, uint64(b.now), uint64(b.log.End()), uint64(b.logStart), uint64(b.active))
	if b.now/hashInterval != before/hashInterval {
		b.recentHashes = append(b.recentHashes[max(len(b.recentHashes)-keptHashes+1, 0):], Hash{b.applied, b.hash})
	}
}

func hashWords(words ...uint64) uint64 {
	data := make([]byte, 0, 64)
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return xxhash.Sum64(data)
}

// Hashes returns the running hash at some recent entries, and last the present one.
func (v *View) Hashes() []Hash {
	return append(slices.Clone(v.own.recentHashes), Hash{v.own.applied, v.own.hash})
}
