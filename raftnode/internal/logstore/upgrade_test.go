package logstore

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/damage"
)

var payload = bytes.Repeat([]byte("large"), 2000)

// writeFormat1 writes the entries 7 and 8, the second with a payload, and a mark of where they end.
// Package e2e/release opens what the release itself has written.
func writeFormat1(t *testing.T, reaches uint64) (path string) {
	path = filepath.Join(t.TempDir(), "raft.db")
	require.NoError(t, os.Mkdir(path+payloadsSuffix, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(path+payloadsSuffix, "000001"), payload, 0o600))
	large := &raft.Log{Index: 8, Term: 2, Data: payload}
	large.Extensions = format1Checksum(large)
	large.Data, _ = binary.Append(nil, binary.BigEndian, []uint32{1, 0, uint32(len(payload))})
	entries := []*raft.Log{{Index: 7, Term: 1, Data: []byte("small")}, large, {Index: endMarkIndex, Term: reaches}}
	for _, entry := range entries {
		entry.Extensions = append(format1Checksum(entry), entry.Extensions...)
	}
	bolt, err := openBolt(path)
	require.NoError(t, err)
	require.NoError(t, bolt.StoreLogs(entries))
	require.NoError(t, stable{Identity: Identity{NodeID: "n1"}}.save(bolt))
	require.NoError(t, bolt.Close())
	return path
}

func TestAnUpgradeIsFinishedAfterACrash(t *testing.T) {
	for name, interrupted := range map[string]func(*Store) error{
		"before it": func(*Store) error { return nil },
		"in the copy": func(s *Store) error {
			require.NoError(t, os.Mkdir(s.path+segmentsSuffix, 0o700))
			return os.WriteFile(filepath.Join(s.path+segmentsSuffix, "000001"), payload, 0o600)
		},
		"before the removal": (*Store).copyToSegments,
		"after it":           (*Store).Upgrade,
	} {
		s := open(t, writeFormat1(t, 8))
		assert.Equal(t, "[7:1 8:2]", terms(t, s))
		require.NoError(t, interrupted(s))
		require.NoError(t, s.Close())

		s = open(t, s.path)
		require.NoError(t, s.Upgrade())
		require.NoError(t, s.StoreLog(&raft.Log{Index: 9, Term: 3}))
		require.NoError(t, s.Close())

		s = open(t, s.path)
		var entry raft.Log
		require.NoError(t, s.GetLog(8, &entry))
		assert.Equal(t, payload, entry.Data, name)
		assert.Equal(t, "[7:1 8:2 9:3]", terms(t, s), name)
		assert.Equal(t, "n1", s.Identity().NodeID, name)
		assert.NoDirExists(t, s.path+payloadsSuffix, name)
	}
}

func TestADamagedLogOfFormat1IsRefused(t *testing.T) {
	_, err := Open(writeFormat1(t, 9), func(error) {})
	assert.ErrorContains(t, err, "should reach 9")
	assert.True(t, damage.Is(err))

	path := writeFormat1(t, 8)
	file := filepath.Join(path+payloadsSuffix, "000001")
	require.NoError(t, os.Truncate(file, 100))
	_, err = Open(path, func(error) {})
	assert.ErrorContains(t, err, file)
	assert.True(t, damage.Is(err))
}
