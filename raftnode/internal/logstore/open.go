package logstore

import (
	"errors"
	"fmt"
	"os"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/tminusmq/tminus/internal/damage"
	"github.com/tminusmq/tminus/internal/durable"
	"github.com/tminusmq/tminus/raftnode/internal/logstore/wal"
)

// These make the names of directories from that of the Bolt file.
const (
	segmentsSuffix = "-log"
	payloadsSuffix = "-payloads" // in format 1
)

// Names returns all that a store may consist of, given the name of its Bolt file.
func Names(bolt string) []string { return []string{bolt, bolt + segmentsSuffix, bolt + payloadsSuffix} }

func openBolt(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{
		Path:                    path,
		MsgpackUseNewTimeFormat: true,
		BoltOptions:             &bbolt.Options{NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
}

// Create makes an empty store for a new node. The file appears whole or not at all.
func Create(path string, identity Identity) error {
	draft := path + ".tmp"
	if err := errors.Join(os.RemoveAll(draft), os.RemoveAll(path+segmentsSuffix)); err != nil {
		return err
	}
	bolt, err := openBolt(draft)
	if err != nil {
		return err
	}
	if err := errors.Join(stable{Identity: identity, Log: new(wal.Manifest)}.save(bolt), bolt.Close()); err != nil {
		return err
	}
	return durable.Rename(draft, path)
}

// Open opens a store and checks all of it. From then on, fail is told of any
// write that fails and any entry that is damaged. [Store.Upgrade] must precede any
// change to the entries.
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
	if s.bolt, err = openBolt(s.path); err != nil {
		return err
	}
	switch err = damage.Mark(s.stable.load(s.bolt)); {
	case err != nil:
	case s.stable.Log == nil:
		s.entries, err = openFormat1(s.bolt, s.path+payloadsSuffix)
	default:
		err = s.openLog()
	}
	if err != nil {
		return errors.Join(err, s.bolt.Close())
	}
	return nil
}

func (s *Store) openLog() (err error) {
	s.log, err = wal.Open(s.path+segmentsSuffix, *s.stable.Log, s.saveManifest)
	s.entries = s.log
	return err
}
