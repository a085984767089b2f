package fsm

import (
	"errors"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/pace"
)

const (
	indexDir = "index"
	logDir   = "commitlog"
)

// store is the state's files and tables. A restore replaces the whole of it.
type store struct {
	index      *pebble.DB
	log        *commitlog.Log
	readStates openReadStates

	// checksums remembers the index's immutable files between checkpoints.
	checksums map[string]uint32

	// The rest is for the goroutine that applies.
	tables
	topicCopies   topicTable
	changedTopics map[topicID]struct{} // since topicCopies was brought up to date
	newest        *readState
	failure       error // of a batch, which has left the tables ahead of the index

	// Buffers are kept from batch to batch.
	reader       *commitlog.Reader
	encoder      codec.Encoder
	recordBuf    []byte
	open         openRuns
	firstPending map[string]int64 // see batch.matching
}

// progress is written with every batch, so the index always says which entries
// and which part of the commit log it covers.
type progress struct {
	applied      uint64
	logStart     int64 // the sweep has passed all before it
	logEnd       int64
	now          int64 // the log's time, which never decreases
	pendingBytes int64
	lastTopicID  topicID
}

func (p *progress) code(c *codec.Codec) {
	codec.Int(c, &p.applied)
	codec.Int(c, &p.logStart)
	codec.Int(c, &p.logEnd)
	codec.Int(c, &p.now)
	codec.Int(c, &p.pendingBytes)
	codec.Int(c, &p.lastTopicID)
}

// versionState is the part of the progress that can gain fields.
type versionState struct {
	active       Version
	hash         uint64
	releasesHeld bool
}

func (v *versionState) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &v.active)
		codec.IntField(f, 2, &v.hash)
		codec.BoolField(f, 3, &v.releasesHeld)
	})
}

func readProgress(index *pebble.DB) (progress, error) {
	p := progress{lastTopicID: lastSystemTopicID}
	_, err := get(index, newKey(spaceProgress), p.code)
	return p, err
}

// openStore replaces whatever is in dir by a checkpoint, or by nothing.
func openStore(dir string, from *Checkpoint, o Options, pacer *pace.Pacer) (*store, error) {
	if err := from.unpack(dir); err != nil {
		return nil, err
	}
	index, err := openIndex(filepath.Join(dir, indexDir), o, pacer)
	if err != nil {
		return nil, indexError(filepath.Join(dir, indexDir), err)
	}
	s := &store{
		index:         index,
		open:          openRuns{slots: make(map[queueRef][]slot)},
		checksums:     from.tableChecksums(),
		tables:        tables{tallies: new([1 + MaxLevels]tally)},
		changedTopics: make(map[topicID]struct{}),
		firstPending:  make(map[string]int64),
	}
	s.readStates.removed.L = &s.readStates.mu
	if err := s.load(); err != nil {
		return nil, errors.Join(indexError(filepath.Join(dir, indexDir), err), index.Close())
	}
	if s.log, err = o.openLog(filepath.Join(dir, logDir), s.logEnd); err != nil {
		return nil, errors.Join(err, index.Close())
	}
	s.reader = s.log.NewReader()
	return s, nil
}

func (s *store) load() (err error) {
	if _, err := get(s.index, newKey(spaceVersion), s.versionState.code); err != nil {
		return err
	}
	if err := checkSupported(s.active); err != nil {
		return err
	}
	if s.kept, err = readKeptBytes(s.index); err != nil {
		return err
	}
	if s.progress, err = readProgress(s.index); err != nil {
		return err
	}
	if _, err := get(s.index, newKey(spaceControl), s.control.code); err != nil {
		return err
	}
	if s.settings, err = parseSettings(s.values); err != nil {
		return err
	}
	for _, t := range systemTopics {
		s.addTopic(&t)
	}
	return errors.Join(
		s.loadSpace(spaceTopic, s.loadTopic),
		s.loadSpace(spaceTopicOptions, s.loadTopicOptions),
		s.loadSpace(spaceSubscription, s.loadSubscriber),
		s.loadSpace(spaceBounds, s.loadBounds),
		s.loadSpace(spaceTally, s.loadTally),
		s.loadSpace(spaceMember, s.loadMember),
	)
}

func (s *store) loadSpace(space byte, load func(k key, value []byte) error) error {
	return scan(s.index, prefixed(newKey(space)), func(k key, value []byte) (bool, error) {
		return true, load(k, value)
	})
}

// close must follow a publish, and the last reader.
func (s *store) close() error {
	s.newest.unpin()
	return errors.Join(s.index.Close(), s.log.Close())
}
