package wal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/damage"
)

// testLog is a log, and the manifest that its owner would keep.
type testLog struct {
	*Log
	t        *testing.T
	dir      string
	manifest Manifest
}

func newTestLog(t *testing.T) *testLog {
	l := &testLog{t: t, dir: t.TempDir()}
	require.NoError(t, l.reopen())
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

func (l *testLog) reopen() error {
	if l.Log != nil {
		require.NoError(l.t, l.Close())
	}
	opened, err := Open(l.dir, l.manifest, func(m Manifest) error {
		l.manifest = m
		return nil
	})
	if err == nil {
		l.Log = opened
	}
	return err
}

func (l *testLog) all() (entries []*raft.Log) {
	first, last := l.Bounds()
	for index := max(first, 1); index <= last; index++ {
		entries = append(entries, new(raft.Log))
		require.NoError(l.t, l.Read(index, entries[len(entries)-1]))
	}
	return entries
}

func (l *testLog) requireHolds(want []*raft.Log, when string) {
	equal := func(a, b *raft.Log) bool {
		return a.Index == b.Index && a.Term == b.Term && a.Type == b.Type && bytes.Equal(a.Data, b.Data)
	}
	require.True(l.t, slices.EqualFunc(want, l.all(), equal), when)
}

func (l *testLog) tailPath() string { return l.files.path(l.manifest.Tail.File) }

func (l *testLog) tailBytes() []byte {
	content, err := os.ReadFile(l.tailPath())
	require.NoError(l.t, err)
	return content
}

// crashWith reopens the log as a crash has left its last file.
func (l *testLog) crashWith(content []byte) error {
	require.NoError(l.t, l.Close())
	require.NoError(l.t, os.WriteFile(l.tailPath(), content, 0o600))
	return l.reopen()
}

func entryOf(index, term uint64, size int) *raft.Log {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(index), byte(term)}).Read(data) // it cannot fail
	return &raft.Log{Index: index, Term: term, Type: raft.LogType(index % 3), Data: data}
}

func TestALogHoldsWhatASliceWould(t *testing.T) {
	l, random := newTestLog(t), rand.New(rand.NewPCG(1, 1))
	var want []*raft.Log
	next := uint64(1)
	sizes := []int{0, 1, contentBytes - headerBytes, contentBytes - headerBytes + 1, 8*contentBytes - headerBytes, 5000, stepBytes + 1, 3 << 20}
	for term := range uint64(300) {
		at := next - min(next-1, random.Uint64N(4))
		switch random.IntN(9) {
		case 0:
			require.NoError(t, l.DeleteFrom(at))
			want, next = slices.DeleteFunc(want, func(e *raft.Log) bool { return e.Index >= at }), at
		case 1, 2:
			_, err := l.TrimStep(at, 0)
			require.NoError(t, err)
			want = slices.DeleteFunc(want, func(e *raft.Log) bool { return e.Index < at })
		case 3:
			if len(want) == 0 || at < want[0].Index || random.IntN(2) == 0 {
				at = next + 5
			}
			first := entryOf(at, term, 0)
			require.NoError(t, l.StartWith(first))
			want = slices.Insert(slices.DeleteFunc(want, func(e *raft.Log) bool { return e.Index <= at }), 0, first)
			next = max(next, at+1)
		case 4:
			require.NoError(t, l.reopen())
		default:
			if len(want) > 0 {
				next = want[len(want)-1].Index + 1
			}
			var added []*raft.Log
			for range 1 + random.IntN(3) {
				added, next = append(added, entryOf(next, term, sizes[random.IntN(len(sizes))])), next+1
			}
			require.NoError(t, l.Append(added))
			want = append(want, added...)
		}
		l.requireHolds(want, fmt.Sprint("step ", term))
	}
	files, err := os.ReadDir(l.dir)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(files), 10, "they are used again")
}

func TestTrimKeepsTheTrailingBytes(t *testing.T) {
	l := newTestLog(t)
	for index := range uint64(6) {
		require.NoError(t, l.Append([]*raft.Log{entryOf(index+1, 1, 1000)}))
	}
	for _, c := range []struct {
		below, wantFirst uint64
		keep             int64
	}{{6, 3, 4 * blockBytes}, {5, 5, 0}} {
		trimmed, err := l.TrimStep(c.below, c.keep)
		require.NoError(t, err)
		first, _ := l.Bounds()
		assert.True(t, trimmed)
		assert.Equal(t, c.wantFirst, first)
	}
}

func TestSurplusFilesAreRemoved(t *testing.T) {
	l := newTestLog(t)
	for index := uint64(1); index < 2*maxSpareFiles; index++ {
		require.NoError(t, l.Append([]*raft.Log{entryOf(index, 1, 1), entryOf(index+1, 1, 1)}))
		require.NoError(t, l.DeleteFrom(index+1)) // which ends the segment
	}
	for trimmed := true; trimmed; {
		var err error
		trimmed, err = l.TrimStep(2*maxSpareFiles-1, 0)
		require.NoError(t, err)
	}
	files, err := os.ReadDir(l.dir)
	require.NoError(t, err)
	assert.Len(t, files, maxSpareFiles+1)
}

// A power loss leaves any of an append's sectors as they were, or filled with rubbish.
func TestATornAppendIsDropped(t *testing.T) {
	l, random := newTestLog(t), rand.New(rand.NewPCG(1, 1))
	want := []*raft.Log{entryOf(1, 1, 100)}
	require.NoError(t, l.Append(want))
	for term := range uint64(100) {
		before, torn := l.tailBytes(), entryOf(uint64(len(want)+1), term, 2000)
		require.NoError(t, l.Append([]*raft.Log{torn}))
		content, start, isWhole := l.tailBytes(), int(l.entries[len(want)].Offset), true
		copy(content, before[:sectorBytes])
		for i := range sectorsFor(headerBytes + len(torn.Data)) {
			switch sector := content[start+i*sectorBytes:][:sectorBytes]; random.IntN(6) {
			case 0:
				clear(sector)
				isWhole = false
			case 1:
				copy(sector, entryOf(0, term, sectorBytes).Data)
				isWhole = false
			}
		}
		if isWhole {
			want = append(want, torn)
		}
		require.NoError(t, l.crashWith(content))
		l.requireHolds(want, fmt.Sprint("crash ", term))
	}
	assert.Greater(t, len(want), 5)
}

func TestTwoTornAppendsMakeNoWholeOne(t *testing.T) {
	l := newTestLog(t)
	want := []*raft.Log{entryOf(1, 1, 100)}
	require.NoError(t, l.Append(want))
	mark, start := l.tailBytes()[:sectorBytes], 2*blockBytes
	require.NoError(t, l.Append([]*raft.Log{entryOf(2, 1, 600)}))
	content := l.tailBytes()
	copy(content, mark)
	clear(content[start : start+sectorBytes])
	require.NoError(t, l.crashWith(content))

	require.NoError(t, l.resume())
	left := append(l.tailBytes(), make([]byte, blockBytes)...)
	require.NoError(t, l.Append([]*raft.Log{entryOf(2, 2, 600)}))
	copy(left[start:], l.tailBytes()[start:start+sectorBytes]) // only its first sector is written
	require.NoError(t, l.crashWith(left))
	l.requireHolds(want, "")
}

func TestDamageToTheLastEntryIsNeverTakenForATear(t *testing.T) {
	l := newTestLog(t)
	require.NoError(t, l.Append([]*raft.Log{entryOf(1, 1, 100)}))
	earlierMark := l.tailBytes()[:sectorBytes]
	require.NoError(t, l.Append([]*raft.Log{entryOf(2, 1, 600)}))
	sound, start := l.tailBytes()[:3*blockBytes], 2*blockBytes
	requireDamage := func(err error, what string) {
		require.ErrorContains(t, err, l.tailPath(), what)
		require.True(t, damage.Is(err), what)
	}

	for at := start; at < start+2*sectorBytes; at += 3 {
		flipped := slices.Concat(earlierMark, sound[sectorBytes:]) // as after a power loss
		flipped[at] ^= 1 << (at % 8)
		requireDamage(l.crashWith(flipped), fmt.Sprint("a flip at ", at))
	}
	for _, end := range []int{0, 100, blockBytes, start, start + 20, start + sectorBytes} {
		requireDamage(l.crashWith(sound[:end]), fmt.Sprint("cut at ", end))
		requireDamage(l.crashWith(slices.Concat(sound[:end], make([]byte, len(sound)-end))), fmt.Sprint("zeroes from ", end))
	}
	require.NoError(t, os.Remove(l.tailPath()))
	requireDamage(l.reopen(), "removed")
}

func TestAReaderNeverTakesAReusedFileForDamage(t *testing.T) {
	l := newTestLog(t)
	const entries = 200
	var reader sync.WaitGroup
	reader.Go(func() {
		for first, last := l.Bounds(); last < entries && !t.Failed(); first, last = l.Bounds() {
			if err := l.Read(first, new(raft.Log)); err != nil {
				assert.Equal(t, raft.ErrLogNotFound, err)
			}
		}
	})
	for index := uint64(1); index <= entries; index++ {
		assert.NoError(t, l.StartWith(entryOf(index, 1, 100_000)))
	}
	reader.Wait()
}
