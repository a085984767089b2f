package wal

import (
	"errors"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/internal/damage"
)

// Manifest says which entries make up a log. Its zero value is an empty one.
type Manifest struct {
	First uint64 `json:"first"` // the index of the first entry
	Runs  []Run  `json:"runs"`  // of the entries that existed when it was saved

	// Tail, if it is set, is where appends have gone since.
	Tail *Place `json:"tail,omitempty"`
}

// Run is so many entries that follow each other in a segment.
type Run struct {
	Place
	Entries int `json:"entries"`
}

// Open reads and checks the log in dir, and changes no file before the first write.
// save must make a manifest durable, and atomically replace the last.
func Open(dir string, m Manifest, save func(Manifest) error) (*Log, error) {
	f, err := listFiles(dir)
	if err != nil {
		return nil, err
	}
	f.keepOnly(m)
	l := &Log{files: f, save: save, span: span{first: m.First}}
	for _, run := range m.Runs {
		if err := f.read(run.File, func(r segmentReader) error { return l.scanRun(r, run) }); err != nil {
			return nil, damage.Mark(err)
		}
	}
	if m.Tail != nil {
		if err := f.read(m.Tail.File, func(r segmentReader) error { return l.scanTail(r, *m.Tail) }); err != nil {
			return nil, damage.Mark(err)
		}
	}
	return l, nil
}

// scanEntry checks the log's next entry, and moves past it.
func (l *Log) scanEntry(r segmentReader, at *Place) error {
	var entry raft.Log
	if err := r.entry(*at, l.next(), &entry); err != nil {
		return err
	}
	l.entries = append(l.entries, stored{*at, Footprint(len(entry.Data))})
	at.Offset += Footprint(len(entry.Data))
	return nil
}

func (l *Log) scanRun(r segmentReader, run Run) error {
	for range run.Entries {
		if err := l.scanEntry(r, &run.Place); err != nil {
			return err
		}
	}
	return nil
}

// scanTail takes entries up to the first that was not written whole.
func (l *Log) scanTail(r segmentReader, at Place) error {
	synced, err := r.syncedUntil(at)
	if err != nil {
		return err
	}
	for err == nil {
		err = l.scanEntry(r, &at)
	}
	if !errors.Is(err, errUnwritten) || at.Offset < synced {
		return err
	}
	l.resumeAt = &at
	return r.Sync() // a process that was killed may have written an entry, and not synced it
}
