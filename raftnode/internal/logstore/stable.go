package logstore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/tminusmq/tminus/raftnode/internal/logstore/wal"
)

// Identity says whose log this is. It lives and dies with the log, so a node
// that has lost its log cannot vote as if it still had it.
type Identity struct {
	NodeID    string `json:"nodeId"`
	ClusterID string `json:"clusterId"` // empty until the node is in a Raft group
}

// stable is kept as one value under one key, which must exist. With a key for
// each part, damage to a key would read as "never voted".
type stable struct {
	Identity
	Values map[string][]byte `json:"values"` // Raft's term and vote
	Log    *wal.Manifest     `json:"log"`    // nil in format 1
}

var (
	stableKey  = []byte("stable")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func (st stable) save(bolt *raftboltdb.BoltStore) error {
	encoded, err := json.Marshal(st)
	if err != nil {
		return err
	}
	return bolt.Set(stableKey, append(binary.BigEndian.AppendUint32(nil, crc32.Checksum(encoded, castagnoli)), encoded...))
}

func (st *stable) load(bolt *raftboltdb.BoltStore) error {
	raw, err := bolt.Get(stableKey)
	if err != nil {
		return fmt.Errorf("read the node's id, term and vote: %w", err)
	}
	if len(raw) < 4 || binary.BigEndian.Uint32(raw) != crc32.Checksum(raw[4:], castagnoli) {
		return errors.New("the node's id, term and vote fail their checksum")
	}
	return json.Unmarshal(raw[4:], st)
}

func (s *Store) current() stable {
	s.stableMu.RLock()
	defer s.stableMu.RUnlock()
	return s.stable
}

// update makes a change durable, and only then visible.
func (s *Store) update(change func(*stable)) error {
	return s.write(func() error { return s.updateLocked(change) })
}

func (s *Store) updateLocked(change func(*stable)) error {
	next := s.current()
	next.Values = make(map[string][]byte)
	maps.Copy(next.Values, s.current().Values)
	change(&next)
	if err := next.save(s.bolt); err != nil {
		return err
	}
	s.stableMu.Lock()
	defer s.stableMu.Unlock()
	s.stable = next
	return nil
}

// saveManifest is called by the log, within a write.
func (s *Store) saveManifest(m wal.Manifest) error {
	return s.updateLocked(func(st *stable) { st.Log = &m })
}

// Identity returns the ids of the node and its cluster.
func (s *Store) Identity() Identity { return s.current().Identity }

// JoinCluster sets the cluster id, unless there is one already.
func (s *Store) JoinCluster(id string) error {
	return s.update(func(st *stable) {
		if st.ClusterID == "" {
			st.ClusterID = id
		}
	})
}

// ReplaceCluster sets the cluster id.
func (s *Store) ReplaceCluster(id string) error {
	return s.update(func(st *stable) { st.ClusterID = id })
}

// Set implements raft.StableStore.
func (s *Store) Set(key, value []byte) error {
	return s.update(func(st *stable) { st.Values[string(key)] = value })
}

// Get implements raft.StableStore.
func (s *Store) Get(key []byte) ([]byte, error) { return s.current().Values[string(key)], nil }

// SetUint64 implements raft.StableStore.
func (s *Store) SetUint64(key []byte, value uint64) error {
	return s.Set(key, binary.BigEndian.AppendUint64(nil, value))
}

// GetUint64 implements raft.StableStore.
func (s *Store) GetUint64(key []byte) (uint64, error) {
	if value := s.current().Values[string(key)]; value != nil {
		return binary.BigEndian.Uint64(value), nil
	}
	return 0, nil
}
