package store

import (
	"errors"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/pace"
	"github.com/tminusmq/tminus/internal/filelimit"
)

// The directories of a store, and of a checkpoint.
const (
	IndexDir = "index"
	LogDir   = "commitlog"
)

// Store is the state's files and tables. A restore replaces the whole of it.
type Store struct {
	Index      *pebble.DB
	Log        *commitlog.Log
	readStates openReadStates

	// The rest is for the goroutine that applies.
	Tables
	topicCopies    topicTable
	changedTopics  map[TopicID]struct{}   // since topicCopies was brought up to date
	unsavedTallies map[TopicID]TopicTally // changed since the last commit
	newest         *ReadState

	// Buffers are kept from batch to batch.
	logReader *commitlog.Reader
	encoder   codec.Encoder
	open      openRuns
}

// Options are what a store needs from its node.
type Options struct {
	Logger   *zap.Logger
	Fail     func(error)        // is told of the index's errors in the background
	Repairer commitlog.Repairer // may be nil
	Pacer    *pace.Pacer        // of the index's background work
}

// Open opens the index and the commit log in dir, which may be empty.
func Open(dir string, o Options) (*Store, error) {
	index, err := openIndex(filepath.Join(dir, IndexDir), o)
	if err != nil {
		return nil, IndexError(filepath.Join(dir, IndexDir), err)
	}
	s := &Store{
		Index:          index,
		Tables:         Tables{Tallies: new([1 + command.MaxLevels]Tally)},
		changedTopics:  make(map[TopicID]struct{}),
		unsavedTallies: make(map[TopicID]TopicTally),
		open:           openRuns{slots: make(map[QueueRef][]Slot)},
	}
	s.readStates.removed.L = &s.readStates.mu
	if err := s.load(); err != nil {
		return nil, errors.Join(IndexError(filepath.Join(dir, IndexDir), err), index.Close())
	}
	if s.Log, err = commitlog.Open(filepath.Join(dir, LogDir), s.LogEnd, filelimit.Current().Segments); err != nil {
		return nil, errors.Join(err, index.Close())
	}
	s.Log.RepairFrom(o.Repairer)
	s.logReader = s.Log.NewReader()
	return s, nil
}

func (s *Store) load() (err error) {
	if _, err := Get(s.Index, NewKey(SpaceVersion), s.VersionState.Code); err != nil {
		return err
	}
	if err := command.CheckSupported(s.ActiveVersion); err != nil {
		return err
	}
	if s.Kept, err = ReadKeptBytes(s.Index); err != nil {
		return err
	}
	if s.Progress, err = ReadProgress(s.Index); err != nil {
		return err
	}
	if _, err := Get(s.Index, NewKey(SpaceControl), s.Control.Code); err != nil {
		return err
	}
	if s.Settings, err = command.ParseSettings(s.Values); err != nil {
		return err
	}
	for _, t := range systemTopics {
		s.AddTopic(&t)
	}
	return errors.Join(
		s.LoadSpace(SpaceTopic, s.loadTopic),
		s.LoadSpace(SpaceTopicOptions, s.loadTopicOptions),
		s.LoadSpace(SpaceBounds, s.loadBounds),
		s.LoadSpace(SpaceTally, s.loadTally),
		s.LoadSpace(SpaceTopicTally, s.loadTopicTally),
		s.LoadSpace(SpaceCursor, s.loadCursor),
	)
}

// LoadSpace passes load every key of a space, while the store is being opened.
func (s *Store) LoadSpace(space byte, load func(k Key, value []byte) error) error {
	return Scan(s.Index, Prefixed(NewKey(space)), func(k Key, value []byte) (bool, error) {
		return true, load(k, value)
	})
}

// Close closes the files. It must follow the last reader.
func (s *Store) Close() error {
	if s.newest != nil {
		s.newest.Unpin()
	}
	return errors.Join(s.Index.Close(), s.Log.Close())
}
