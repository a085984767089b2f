package logstore

import (
	"errors"
	"os"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/raftnode/internal/logstore/wal"
)

// upgradeStepBytes is about how much is copied with one sync.
const upgradeStepBytes = 4 << 20

// Upgrade copies a log of format 1 into segments. The copy counts once its manifest is
// saved, so after a crash the next call starts again, or only finishes the removal.
func (s *Store) Upgrade() error {
	return s.write(func() error {
		if s.log == nil {
			if err := s.copyToSegments(); err != nil {
				return err
			}
		}
		if last, err := s.bolt.LastIndex(); err != nil || last == 0 {
			return err
		}
		if err := os.RemoveAll(s.path + payloadsSuffix); err != nil {
			return err
		}
		return s.bolt.DeleteRange(0, endMarkIndex)
	})
}

func (s *Store) copyToSegments() error {
	dir := s.path + segmentsSuffix
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	var manifest wal.Manifest
	copied, err := wal.Open(dir, manifest, func(m wal.Manifest) error {
		manifest = m
		return nil
	})
	if err != nil {
		return err
	}
	if err := errors.Join(copyEntries(copied, s.entries), copied.Close()); err != nil {
		return err
	}
	if err := s.saveManifest(manifest); err != nil {
		return err
	}
	return s.openLog()
}

func copyEntries(to *wal.Log, from entryReader) error {
	first, last := from.Bounds()
	for index := max(first, 1); index <= last; {
		var step []*raft.Log
		for bytes := int64(0); index <= last && bytes < upgradeStepBytes; index++ {
			entry := new(raft.Log)
			if err := from.Read(index, entry); err != nil {
				return err
			}
			step, bytes = append(step, entry), bytes+wal.Footprint(len(entry.Data))
		}
		if err := to.Append(step); err != nil {
			return err
		}
	}
	return nil
}
