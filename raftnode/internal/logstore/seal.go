package logstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/internal/damage"
	"github.com/tminusmq/tminus/raftnode/internal/logstore/payload"
)

// An entry is sealed before it goes to Bolt. Its Extensions, which nothing else
// uses, get a checksum of what Bolt holds. If its data is large, Bolt holds only
// a reference to that, and a checksum of the data itself comes second.

const (
	// maxInlineBytes is where one more sync gets cheaper than Bolt's copying.
	maxInlineBytes = 8 << 10

	// entryOverheadBytes is about what an entry costs beyond its data.
	entryOverheadBytes = 128
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// footprint is what an entry takes up.
type footprint struct {
	bytes int32
	file  payload.File // or 0
}

func checksum(entry *raft.Log) []byte {
	head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{byte(entry.Type)}, entry.Index), entry.Term)
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, entry.Data))
}

// seal returns an entry as Bolt is to hold it. Its payload is not yet synced.
func (s *Store) seal(entry raft.Log) (*raft.Log, footprint, error) {
	taken := footprint{bytes: int32(len(entry.Data) + entryOverheadBytes)}
	entry.Extensions = checksum(&entry)
	if len(entry.Data) <= maxInlineBytes {
		return &entry, taken, nil
	}
	ref, err := s.payloads.Write(entry.Data)
	taken.file, entry.Data = ref.File, ref.Encode()
	entry.Extensions = append(checksum(&entry), entry.Extensions...)
	return &entry, taken, err
}

// bare seals an entry that has no data.
func bare(entry raft.Log) *raft.Log {
	entry.Extensions = checksum(&entry)
	return &entry
}

// read fetches an entry, unseals it and checks it.
func (s *Store) read(index uint64, entry *raft.Log) (taken footprint, err error) {
	s.payloadMu.RLock()
	defer s.payloadMu.RUnlock()
	err = guardPages(func() (err error) {
		taken, err = s.unseal(index, entry)
		return err
	})
	if errors.Is(err, raft.ErrLogNotFound) {
		return taken, err // Raft compares it with ==
	}
	return taken, damage.Mark(err)
}

func (s *Store) unseal(index uint64, entry *raft.Log) (footprint, error) {
	if err := s.bolt.GetLog(index, entry); err != nil {
		return footprint{}, err
	}
	sums := entry.Extensions
	entry.Extensions = nil
	if entry.Index != index || len(sums) < crc32.Size || !slices.Equal(sums[:crc32.Size], checksum(entry)) {
		return footprint{}, fmt.Errorf("entry %d fails its checksum", index)
	}
	var ref payload.Ref
	if whole := sums[crc32.Size:]; len(whole) > 0 {
		var err error
		if ref, err = payload.Decode(entry.Data); err == nil {
			entry.Data, err = s.payloads.Read(ref)
		}
		if err != nil {
			return footprint{}, fmt.Errorf("entry %d: %w", index, err)
		} else if !slices.Equal(whole, checksum(entry)) {
			return footprint{}, fmt.Errorf("entry %d fails its checksum in %s", index, s.payloads.Path(ref.File))
		}
	}
	return footprint{int32(len(entry.Data) + entryOverheadBytes), ref.File}, nil
}

// freePayloads lets the files that no entry refers to be used again.
func (s *Store) freePayloads() error {
	wanted := make(map[payload.File]bool)
	for _, entry := range s.entries {
		if entry.file != 0 {
			wanted[entry.file] = true
		}
	}
	s.payloadMu.Lock()
	defer s.payloadMu.Unlock()
	return s.payloads.Keep(wanted)
}
