package wal

import (
	"errors"
	"os"

	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/internal/durable"
)

const (
	// segmentBytes is where a segment counts as full. Its last append may go past that.
	segmentBytes = 8 << 20

	// stepBytes is the most that is written at a time.
	stepBytes = 256 << 10

	// An append up to smallBytes that makes a file longer adds zeroes up to a whole step, so
	// that the next ones allocate no blocks. For a larger one the zeroes would cost more.
	smallBytes = 16 << 10
)

// writer appends to one segment.
type writer struct {
	file      *os.File
	fileBytes int64
	next      Place  // of the first of the pending sectors
	pending   []byte // sectors that are sealed, and not yet written
}

// openWriter goes on at a place. Whatever follows that must be of another generation.
func openWriter(path string, at Place) (*writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &writer{file: file, fileBytes: info.Size(), next: at, pending: make([]byte, 0, stepBytes)}, nil
}

func (w *writer) isFull() bool { return w.next.Offset >= segmentBytes }

// append makes entries durable, and returns where they are.
func (w *writer) append(entries []*raft.Log) ([]stored, error) {
	places := make([]stored, len(entries))
	for i, entry := range entries {
		places[i] = stored{w.next, Footprint(len(entry.Data))}
		places[i].Offset += int64(len(w.pending))
		if err := w.add(entry, places[i].bytes); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(w.flush(), w.grow(w.next.Offset-places[0].Offset)); err != nil {
		return nil, err
	}
	if err := durable.SyncData(w.file); err != nil {
		return nil, err
	}
	return places, w.markSynced()
}

func (w *writer) add(entry *raft.Log, footprint int64) error {
	data := entry.Data
	for i := range footprint / sectorBytes {
		if len(w.pending) == stepBytes {
			if err := w.flush(); err != nil {
				return err
			}
		}
		start := len(w.pending)
		w.pending = w.pending[:start+sectorBytes]
		free := contentOf(w.pending[start:])
		if i == 0 {
			free = free[len(appendHeader(free[:0], entry)):]
		}
		copied := copy(free, data)
		clear(free[copied:])
		data = data[copied:]
		w.next.Generation.seal(w.pending[start:], w.next.Offset+int64(start))
	}
	return nil
}

func (w *writer) flush() error {
	_, err := w.file.WriteAt(w.pending, w.next.Offset)
	w.next.Offset += int64(len(w.pending))
	w.pending = w.pending[:0]
	return err
}

func (w *writer) grow(appendedBytes int64) error {
	if w.next.Offset <= w.fileBytes || appendedBytes > smallBytes {
		return nil
	}
	w.fileBytes = roundUp(w.next.Offset, stepBytes)
	zeroes := w.pending[:w.fileBytes-w.next.Offset]
	clear(zeroes)
	_, err := w.file.WriteAt(zeroes, w.next.Offset)
	return err
}

// markSynced notes that all entries so far are on the disk. It does not sync that note.
func (w *writer) markSynced() error {
	sector := w.pending[:sectorBytes]
	clear(sector)
	be.PutUint64(contentOf(sector), uint64(w.next.Offset))
	w.next.Generation.seal(sector, 0)
	_, err := w.file.WriteAt(sector, 0)
	return err
}

func (w *writer) close() error {
	if w == nil {
		return nil
	}
	return errors.Join(durable.SyncData(w.file), w.file.Close())
}
