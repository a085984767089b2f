package commitlog

import (
	"errors"
	"io"
	"os"
	"slices"
)

const (
	// nearBytes is how far ahead a record may lie to count as the next in a row.
	// Copying so much costs about as much as a system call.
	nearBytes = 4 << 10

	maxAheadBytes = 128 << 10
)

// Reader reads records for the goroutine that appends. The longer they follow
// each other in the log, the more of them it reads with one system call.
type Reader struct {
	log    *Log
	window []byte
	start  int64 // the window's position
	next   int64 // where the last record ended
	inARow int64 // the bytes of the records that have followed each other
}

// NewReader returns a reader that also sees what has not been flushed.
func (l *Log) NewReader() *Reader { return &Reader{log: l} }

// Read returns a record, checked against its checksum, that lasts until the next call.
func (r *Reader) Read(at Location) ([]byte, error) {
	if gap := at.Position - r.next; gap < 0 || gap > nearBytes {
		r.inARow = 0
	}
	r.next = at.Position + int64(at.Size)
	if at.Position < r.start || r.next > r.start+int64(len(r.window)) {
		if err := r.fill(at); err != nil {
			return nil, err
		}
	}
	r.inARow += int64(at.Size)
	record := r.window[at.Position-r.start : r.next-r.start]
	if !at.holds(record) {
		return r.log.Read(nil, at) // which names the file
	}
	return record, nil
}

func (r *Reader) fill(at Location) error {
	if r.next > r.log.written {
		if err := r.log.Flush(); err != nil {
			return err
		}
	}
	size := int(int64(at.Size) + min(r.inARow, maxAheadBytes))
	r.start, r.window = at.Position, slices.Grow(r.window[:0], size)
	return r.log.within(at, func(file *os.File, offset int64) error {
		n, err := file.ReadAt(r.window[:size], offset)
		if r.window = r.window[:n]; n >= int(at.Size) && errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
}
