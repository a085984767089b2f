package commitlog

import (
	"errors"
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
	if !r.covers(at) {
		if err := r.fill(at); err != nil {
			return nil, err
		}
	}
	r.inARow += int64(at.Size)
	if r.covers(at) {
		if record := r.window[at.Position-r.start : r.next-r.start]; at.Holds(record) {
			return record, nil
		}
	}
	record, err := r.log.Read(nil, at) // which repairs it, or says what is wrong
	if damaged, ok := errors.AsType[*DamagedRecordError](err); ok {
		damaged.BlocksAppends = true
	}
	return record, err
}

func (r *Reader) covers(at Location) bool {
	return at.Position >= r.start && at.Position+int64(at.Size) <= r.start+int64(len(r.window))
}

// fill reads what it can. If the record is not in that, [Log.Read] will say why.
func (r *Reader) fill(at Location) error {
	if r.next > r.log.written {
		if err := r.log.Flush(); err != nil {
			return err
		}
	}
	size := int(int64(at.Size) + min(r.inARow, maxAheadBytes))
	r.start, r.window = at.Position, slices.Grow(r.window[:0], size)
	_ = r.log.within(at, func(file *os.File, offset int64) error {
		n, err := file.ReadAt(r.window[:size], offset)
		r.window = r.window[:n]
		return err
	})
	return nil
}
