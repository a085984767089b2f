package raftnode

import (
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
)

func TestRecentEntriesAreBoundedByCountAndBytes(t *testing.T) {
	for size, want := range map[int]int{1: maxRecentEntries, maxRecentBytes / 3: 3, maxRecentBytes + 1: 1} {
		var recent recentEntries
		data := make([]byte, size)
		for index := range uint64(100) {
			recent.add([]*raft.Log{{Index: index + 1, Data: data}})
		}
		var entry raft.Log
		assert.False(t, recent.get(uint64(100-want), &entry))
		assert.True(t, recent.get(uint64(101-want), &entry))
		assert.EqualValues(t, 101-want, entry.Index)
	}
}
