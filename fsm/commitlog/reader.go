package commitlog

import (
	"errors"
	"os"
	"slices"
	"sync"
)

const (
	// nearBytes is how far ahead a record may lie to count as the next in a row.
	// Copying so much costs about as much as a system call.
	nearBytes = 4 << 10

	maxAheadBytes = 128 << 10
)

// Reader reads records for one goroutine. The longer they follow each other in the
// log, the more of them it reads with one system call.
type Reader struct {
	log    *Log
	window []byte
	start  int64 // the window's position
	next   int64 // where the last record ended
	inARow int64 // the bytes that the records which have followed each other span
}

// NewReader returns a reader for the goroutine that appends.
func (l *Log) NewReader() *Reader { return &Reader{log: l} }

var readers = sync.Pool{New: func() any { return new(Reader) }}

// WithReader lends a reader to any goroutine, for [Reader.Append].
func (l *Log) WithReader(use func(*Reader) error) error {
	r := readers.Get().(*Reader)
	*r = Reader{log: l, window: r.window[:0]}
	defer readers.Put(r)
	return use(r)
}

// Read returns a record, checked against its checksum, that lasts until the next call. It is
// only for the goroutine that appends, and also sees what has not been flushed.
func (r *Reader) Read(at Location) ([]byte, error) {
	if at.Position+int64(at.Size) > r.log.written {
		if err := r.log.Flush(); err != nil {
			return nil, err
		}
	}
	if record := r.readAhead(at); record != nil {
		return record, nil
	}
	record, err := r.log.Read(nil, at) // which repairs it, or says what is wrong
	if damaged, ok := errors.AsType[*DamagedRecordError](err); ok {
		damaged.BlocksAppends = true
	}
	return record, err
}

// Append is [Log.Read].
func (r *Reader) Append(dst []byte, at Location) ([]byte, error) {
	if at.Size <= nearBytes { // a larger one is not worth a second copy
		if record := r.readAhead(at); record != nil {
			return append(dst, record...), nil
		}
	}
	return r.log.Read(dst, at)
}

// readAhead returns nil unless the record is sound.
func (r *Reader) readAhead(at Location) []byte {
	gap := at.Position - r.next
	if gap < 0 || gap > nearBytes {
		r.inARow, gap = 0, 0
	}
	r.next = at.Position + int64(at.Size)
	if !r.covers(at) {
		r.fill(at)
	}
	r.inARow += gap + int64(at.Size)
	if r.covers(at) {
		if record := r.window[at.Position-r.start : r.next-r.start]; at.Holds(record) {
			return record
		}
	}
	return nil
}

func (r *Reader) covers(at Location) bool {
	return at.Position >= r.start && at.Position+int64(at.Size) <= r.start+int64(len(r.window))
}

// fill reads what it can. If the record is not in that, [Log.Read] will say why.
func (r *Reader) fill(at Location) {
	size := int(int64(at.Size) + min(r.inARow, maxAheadBytes))
	r.start, r.window = at.Position, slices.Grow(r.window[:0], size)
	_ = r.log.within(at, func(file *os.File, offset int64) error {
		n, err := file.ReadAt(r.window[:size], offset)
		r.window = r.window[:n]
		return err
	})
}
