package wal

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/internal/damage"
	"github.com/tminusmq/tminus/internal/durable"
)

// Log is an open log. One goroutine at a time may change it, and any number may read beside that.
type Log struct {
	files files
	save  func(Manifest) error

	// Appends go to tail, or else to resumeAt, or else to a new segment.
	tail     *writer
	resumeAt *Place

	mu sync.RWMutex // guards span against readers
	span
}

// span is consecutive entries.
type span struct {
	first   uint64
	entries []stored
}

type stored struct {
	Place
	bytes int64
}

func (s span) next() uint64 { return s.first + uint64(len(s.entries)) }

// within returns the entries from one index and below another.
func (s span) within(from, until uint64) span {
	from = min(max(from, s.first), s.next())
	until = min(max(until, from), s.next())
	return span{from, s.entries[from-s.first : until-s.first : until-s.first]}
}

// Bounds returns the first and the last index, or zeroes if the log is empty.
func (l *Log) Bounds() (first, last uint64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if len(l.entries) == 0 {
		return 0, 0
	}
	return l.first, l.next() - 1
}

func (l *Log) find(index uint64) (Place, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if index < l.first || index >= l.next() {
		return Place{}, false
	}
	return l.entries[index-l.first].Place, true
}

// Read reads and checks an entry. It returns [raft.ErrLogNotFound] as it is.
func (l *Log) Read(index uint64, entry *raft.Log) error {
	for at, found := l.find(index); found; {
		err := l.files.read(at.File, func(r segmentReader) error { return r.entry(at, index, entry) })
		// The entry may have been deleted meanwhile, and its file used again.
		tried := at
		if at, found = l.find(index); err == nil || at == tried {
			return damage.Mark(err)
		}
	}
	return raft.ErrLogNotFound
}

// Append makes entries durable. The first of an empty log may have any index.
func (l *Log) Append(entries []*raft.Log) error {
	kept := l.span
	if len(kept.entries) == 0 {
		kept.first = entries[0].Index
	}
	if entries[0].Index != kept.next() {
		return fmt.Errorf("entry %d was appended where entry %d belongs", entries[0].Index, kept.next())
	}
	if err := l.resume(); err != nil {
		return err
	}
	if l.tail == nil || l.tail.isFull() || kept.first != l.first {
		if err := l.roll(); err != nil {
			return err
		}
		if err := l.commit(kept); err != nil {
			return err
		}
	}
	places, err := l.tail.append(entries)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, places...)
	return err
}

// resume cuts off what a crash has left of an append. Its sectors could otherwise
// fill the gaps of the next one that is torn.
func (l *Log) resume() (err error) {
	at := l.resumeAt
	if at == nil {
		return nil
	}
	if err := os.Truncate(l.files.path(at.File), at.Offset); err != nil {
		return err
	}
	if l.tail, err = openWriter(l.files.path(at.File), *at); err != nil {
		return err
	}
	l.resumeAt = nil
	return l.tail.file.Sync()
}

// roll begins a segment, which counts once a manifest names it.
func (l *Log) roll() (err error) {
	if err := errors.Join(l.closeTail(), durable.MkdirAll(l.files.dir)); err != nil {
		return err
	}
	at := Place{File: l.files.take(), Generation: newGeneration(), Offset: blockBytes}
	if l.tail, err = openWriter(l.files.path(at.File), at); err != nil {
		return err
	}
	if err := errors.Join(l.tail.markSynced(), durable.SyncData(l.tail.file)); err != nil {
		return err
	}
	return durable.SyncDir(l.files.dir)
}

func (l *Log) closeTail() error {
	tail := l.tail
	l.tail, l.resumeAt = nil, nil
	return tail.close()
}

// commit makes some entries the whole log.
func (l *Log) commit(s span) error {
	m := Manifest{First: s.first, Tail: l.resumeAt}
	if l.tail != nil {
		m.Tail = new(l.tail.next)
	}
	var end Place // of the last run
	for _, entry := range s.entries {
		if entry.Place != end {
			m.Runs, end = append(m.Runs, Run{Place: entry.Place}), entry.Place
		}
		m.Runs[len(m.Runs)-1].Entries++
		end.Offset += entry.bytes
	}
	if err := l.save(m); err != nil {
		return err
	}
	l.files.keepOnly(m)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.span = s
	return nil
}

// DeleteFrom deletes the entries from an index on.
func (l *Log) DeleteFrom(index uint64) error {
	if index >= l.next() {
		return nil
	}
	if err := l.closeTail(); err != nil {
		return err
	}
	return l.commit(l.within(0, index))
}

// TrimStep deletes the oldest entries: only those below an index, and not the newest keepBytes
// of the log. Or else it removes one file that is not needed. It reports whether it did either.
func (l *Log) TrimStep(below uint64, keepBytes int64) (bool, error) {
	first := l.next()
	for kept := int64(0); first > l.first && (first > below || kept+l.entries[first-1-l.first].bytes <= keepBytes); first-- {
		kept += l.entries[first-1-l.first].bytes
	}
	if first == l.first {
		return l.files.removeSurplus()
	}
	return true, l.commit(l.within(first, l.next()))
}

// StartWith makes an entry the log's first, in one step. Those after its index stay.
func (l *Log) StartWith(entry *raft.Log) error {
	if err := l.roll(); err != nil {
		return err
	}
	places, err := l.tail.append([]*raft.Log{entry})
	if err != nil {
		return err
	}
	if l.first <= entry.Index+1 {
		places = append(places, l.within(entry.Index+1, l.next()).entries...)
	}
	return l.commit(span{entry.Index, places})
}

// Close closes the files.
func (l *Log) Close() error { return l.closeTail() }
