package logstore

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/tminusmq/tminus/internal/damage"
	"github.com/tminusmq/tminus/internal/durable"
	"github.com/tminusmq/tminus/raftnode/internal/logstore/payload"
)

// PayloadsSuffix makes the name of the payloads' directory from that of the Bolt file.
const PayloadsSuffix = "-payloads"

func openBolt(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{
		Path:                    path,
		MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{
			NoFreelistSync: true,
			FreelistType:   bbolt.FreelistMapType,
			// Growing the map waits for every reader, and stalls every writer.
			InitialMmapSize: 1 << 30,
		},
	})
}

// Create makes an empty store for a new node. The file appears whole or not at all.
func Create(path string, identity Identity) error {
	draft := path + ".tmp"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	bolt, err := openBolt(draft)
	if err != nil {
		return err
	}
	if err := errors.Join(stable{Identity: identity}.save(bolt), (&Store{bolt: bolt}).put(0), bolt.Close()); err != nil {
		return err
	}
	return durable.Rename(draft, path)
}

// Open opens a store and checks all of it. From then on, fail is told of any
// write that fails and any entry that is damaged.
func Open(path string, fail func(error)) (*Store, error) {
	s := &Store{path: path, fail: fail}
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func (s *Store) open() (err error) {
	if err := checkPages(s.path); err != nil {
		return damage.Mark(err)
	}
	if s.payloads, err = payload.Open(s.path + PayloadsSuffix); err != nil {
		return err
	}
	if s.bolt, err = openBolt(s.path); err != nil {
		return err
	}
	if err := cmp.Or(damage.Mark(s.stable.load(s.bolt)), s.scan()); err != nil {
		return errors.Join(err, s.bolt.Close())
	}
	return nil
}

// scan reads every entry, which checks it, and notes what it takes up.
func (s *Store) scan() error {
	var mark raft.Log
	_, err := s.read(endMarkIndex, &mark)
	if err != nil {
		return damage.Mark(fmt.Errorf("read where the log ends: %v", err)) //nolint:errorlint // here "not found" is damage
	}
	if s.first, err = s.bolt.FirstIndex(); err != nil {
		return err
	}
	s.entries = nil
	for index := s.first; index != endMarkIndex; index++ {
		var entry raft.Log
		taken, err := s.read(index, &entry)
		if errors.Is(err, raft.ErrLogNotFound) {
			break
		} else if err != nil {
			return err
		}
		s.entries = append(s.entries, taken)
	}
	if s.last() < mark.Term {
		return damage.Mark(fmt.Errorf("the log breaks off after entry %d, but should reach %d", s.last(), mark.Term))
	}
	return s.freePayloads()
}
