package schedule

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

const segmentBytes = 64 << 10

func (l *soloLeader) set(name, value string) {
	l.must(&command.Configure{Settings: []command.Setting{{Name: name, Value: value}}})
}

// fill sends messages that take a given share of a segment each.
func (l *soloLeader) fill(topic string, count, perSegment int, delay command.Delay) {
	l.set("mappedFileSizeCommitLog", "65536")
	for range count {
		body := make([]byte, segmentBytes/perSegment-200)
		l.must(&command.Send{Queue: command.QueueID{Topic: topic}, CreateQueues: 1, Messages: []command.Message{{Body: body, Delay: delay}}})
	}
}

func (l *soloLeader) commit(topic string, offset int64) {
	l.must(&command.CommitOffset{Group: "billing", Queue: command.QueueID{Topic: topic}, Offset: offset})
}

// snapshot replaces the last one, as a node does when a segment can be dropped.
func (l *soloLeader) snapshot() string {
	dir, err := os.MkdirTemp(l.dir, "snapshot")
	require.NoError(l.t, err)
	_, err = l.state.Checkpoint(dir)
	require.NoError(l.t, err)
	return dir
}

// Disks reports a disk of l.capacity bytes that holds the commit log's files, by
// whichever names they still have.
func (l *soloLeader) Disks() []Disk {
	if l.capacity == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state.View().Progress().Droppable {
		require.NoError(l.t, os.RemoveAll(l.snapshot()))
	}
	var used int64
	seen := make(map[uint64]bool)
	require.NoError(l.t, filepath.WalkDir(l.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Base(filepath.Dir(path)) != "commitlog" {
			return nil // the index's files come and go
		}
		info, err := entry.Info()
		if inode := info.Sys().(*syscall.Stat_t).Ino; !seen[inode] {
			seen[inode], used = true, used+info.Size()
		}
		return err
	}))
	return []Disk{{
		UsedBytes: used, FreeBytes: l.capacity - used, ReserveBytes: 2 * segmentBytes,
		CanFree: l.state.View().CanFree(), AppliedIndex: l.state.View().Progress().AppliedIndex,
	}}
}

func TestRetentionByAgeLeavesTheOpenSegment(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.set("fileReservedTime", "1m")
		l.fill("orders", 5, 1, command.Delay{})
		lead(59 * time.Second)
		assert.Equal(t, fsm.Bounds{Min: 0, Max: 5}, l.bounds("orders"))
		lead(3 * time.Second)
		assert.Equal(t, fsm.Bounds{Min: 4, Max: 5}, l.bounds("orders"))
	})
}

func TestWhatWasKeptGoesOnceItIsConsumed(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.fill("orders", 5, 1, command.Delay{})
		l.commit("orders", 1)
		l.set("fileReservedTime", "5s")
		lead(10 * time.Second)
		assert.Equal(t, fsm.Bounds{Min: 1, Max: 5}, l.bounds("orders"))
		l.commit("orders", 3)
		lead(2 * time.Second)
		assert.Equal(t, fsm.Bounds{Min: 3, Max: 5}, l.bounds("orders"))
		assert.Less(t, l.state.View().Storage().Bytes, int64(2*segmentBytes))
	})
}

func TestABacklogNeitherPinsTheLogNorIsCopiedOverAndOver(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.set("fileReservedTime", "3s")
		const backlog = 20 * segmentBytes
		for range 160 { // it is spread thinly over 160 segments
			l.fill("orders", 1, 8, command.Delay{})
			l.fill("other", 7, 8, command.Delay{})
		}
		l.commit("orders", 0)
		var copied int64
		for range 10 {
			before := l.state.View().Progress().LogEnd
			lead(5 * time.Second)
			copied += l.state.View().Progress().LogEnd - before
			l.fill("other", 50, 1, command.Delay{})
		}
		lead(5 * time.Second)
		assert.Equal(t, fsm.Bounds{Min: 0, Max: 160}, l.bounds("orders"))
		assert.Less(t, copied, int64(backlog+2*segmentBytes))
		assert.Less(t, l.state.View().Storage().Bytes, int64(backlog+(sparseBatch+1)*segmentBytes))
	})
}

func TestAFullDiskCostsOnlyAsManyConsumedMessagesAsItNeeds(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.fill("unwatched", 2, 1, command.Delay{})
		l.fill("orders", 18, 1, command.Delay{})
		l.commit("orders", 10)
		l.capacity = 24 * segmentBytes // 83% full
		lead(10 * time.Second)
		assert.Zero(t, l.bounds("orders").Min, "sends are not about to be refused")

		l.capacity = 20 * segmentBytes
		lead(10 * time.Second)
		assert.EqualValues(t, 3, l.bounds("orders").Min, "the reserve, and one segment")

		l.capacity = 10 * segmentBytes
		lead(10 * time.Second)
		assert.EqualValues(t, 10, l.bounds("orders").Min)
		assert.Zero(t, l.bounds("unwatched").Min)
	})
}

func TestNothingGoesEarlyUnlessThatFreesRoom(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.fill("orders", 20, 1, command.Delay{})
		l.commit("orders", 20)
		l.capacity = 1 // other files fill the disk
		lead(10 * time.Second)
		assert.Zero(t, l.bounds("orders").Min)

		l.capacity = 20 * segmentBytes
		snapshot, backup := l.snapshot(), l.snapshot()
		lead(10 * time.Second)
		assert.Zero(t, l.bounds("orders").Min)

		require.NoError(t, os.RemoveAll(snapshot))
		require.NoError(t, os.RemoveAll(backup))
		lead(10 * time.Second)
		assert.EqualValues(t, 3, l.bounds("orders").Min)
	})
}

func TestForceDropsTheOldestUnreadButNothingPending(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.fill("later", 2, 1, command.Delay{After: time.Hour})
		l.fill("orders", 38, 1, command.Delay{})
		l.commit("orders", 0)
		l.set("diskSpaceCleanForciblyRatio", "50")
		l.capacity = 70 * segmentBytes
		lead(10 * time.Second)
		assert.Zero(t, l.bounds("orders").Min, "the ratio alone asks for nothing")

		l.set("cleanFileForciblyEnable", "true")
		end := l.state.View().Progress().LogEnd
		lead(10 * time.Second)
		assert.EqualValues(t, 5, l.bounds("orders").Min)
		assert.EqualValues(t, 2, l.state.View().TimerBacklog().Pending)
		assert.Less(t, l.state.View().Progress().LogEnd-end, int64(segmentBytes/2), "the pending messages stay where they are")
		var logged int64
		for _, entry := range l.logs.FilterMessageSnippet("dropped messages").All() {
			logged += entry.ContextMap()["messages"].(int64)
		}
		assert.EqualValues(t, 5, logged)
	})
}
