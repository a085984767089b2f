package logstore

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/damage"
	"github.com/tminusmq/tminus/raftnode/internal/logstore/wal"
)

func open(t *testing.T, path string) *Store {
	s, err := Open(path, func(err error) { t.Error(err) })
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// filled returns a store with entries 1 to count, in term 1.
func filled(t *testing.T, count uint64, dataBytes int) *Store {
	path := filepath.Join(t.TempDir(), "raft.db")
	require.NoError(t, Create(path, Identity{NodeID: "n1"}))
	s := open(t, path)
	for index := uint64(1); index <= count; index++ {
		require.NoError(t, s.StoreLog(&raft.Log{Index: index, Term: 1, Data: bytes.Repeat([]byte{byte(index)}, dataBytes)}))
	}
	return s
}

// terms lists the log as index:term.
func terms(t *testing.T, s *Store) string {
	var list []string
	first, last := s.entries.Bounds()
	for index := first; index <= last; index++ {
		var entry raft.Log
		require.NoError(t, s.GetLog(index, &entry))
		list = append(list, fmt.Sprintf("%d:%d", entry.Index, entry.Term))
	}
	return fmt.Sprint(list)
}

func TestAlign(t *testing.T) {
	for name, c := range map[string]struct {
		index, term uint64
		want        string
	}{
		"a log that matches is kept":             {2, 1, "[1:1 2:1 3:1]"},
		"a log that is behind is replaced":       {9, 2, "[9:2]"},
		"a tail that conflicts is left for Raft": {2, 2, "[2:2 3:1]"},
	} {
		s := filled(t, 3, 1)
		require.NoError(t, s.Align(c.index, c.term))
		assert.Equal(t, c.want, terms(t, s), name)

		require.NoError(t, s.DeleteRange(c.index+1, 99))
		assert.NoError(t, s.StoreLog(&raft.Log{Index: c.index + 1, Term: 2}), name)
	}
}

// TestDamageIsRefusedOrHarmless flips bits all over the Bolt file. Most of it is
// unused, so a store may open, but then with exactly what it held.
func TestDamageIsRefusedOrHarmless(t *testing.T) {
	s := filled(t, 4, 300)
	require.NoError(t, s.SetUint64([]byte("CurrentTerm"), 7))
	want := terms(t, s)
	sound, err := os.ReadFile(s.path)
	require.NoError(t, err)
	sound = sound[:len(bytes.TrimRight(sound, "\x00"))/os.Getpagesize()*os.Getpagesize()+os.Getpagesize()]

	path, random, refused := filepath.Join(t.TempDir(), "damaged.db"), rand.New(rand.NewPCG(1, 1)), 0
	require.NoError(t, os.Symlink(s.path+segmentsSuffix, path+segmentsSuffix))
	try := func(content []byte, what string) {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		damaged, err := Open(path, func(err error) { t.Error(what, err) })
		if err != nil {
			require.ErrorContains(t, err, path)
			require.True(t, damage.Is(err), "%s: %v", what, err)
			refused++
			return
		}
		term, _ := damaged.GetUint64([]byte("CurrentTerm"))
		require.EqualValues(t, 7, term, what)
		require.Equal(t, want, terms(t, damaged), what)
		require.NoError(t, damaged.Close())
	}
	flip := func(at, bit int) {
		flipped := bytes.Clone(sound)
		flipped[at] ^= 1 << bit
		try(flipped, fmt.Sprintf("bit %d of byte %d", bit, at))
	}
	for page := 0; page < len(sound); page += os.Getpagesize() {
		try(sound[:page], fmt.Sprint("cut at ", page))
		for at := range 48 { // where a page describes itself
			flip(page+at, random.IntN(8))
		}
	}
	for range 300 {
		flip(random.IntN(len(sound)), random.IntN(8))
	}
	assert.Greater(t, refused, 50)
}

func TestScrubFindsDamageInAnOpenStore(t *testing.T) {
	const dataBytes = 10_000
	s := filled(t, 6, dataBytes)
	_, err := s.TrimStep(3, 0)
	require.NoError(t, err)
	scrub := func() (total int64, _ error) {
		for next := uint64(0); ; {
			var bytes int64
			var err error
			next, bytes, err = s.Scrub(next, 1)
			if err != nil || bytes == 0 {
				return total, err
			}
			total += bytes
		}
	}
	total, err := scrub()
	require.NoError(t, err)
	assert.EqualValues(t, 4*wal.Footprint(dataBytes), total)

	require.NoError(t, os.Truncate(filepath.Join(s.path+segmentsSuffix, "000001"), 6*wal.Footprint(dataBytes)))
	_, err = scrub()
	assert.ErrorContains(t, err, "entry 6")
	assert.True(t, damage.Is(err))
}
