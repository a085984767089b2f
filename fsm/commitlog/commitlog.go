// Package commitlog stores records end to end in append-only segment files.
//
// A position counts bytes from the start of the log, and a segment is named
// after its first position. The log keeps no metadata: its owner remembers where
// it ends and each record's [Location]. Any closed segment can be dropped, so the
// positions that remain may have gaps. A read that meets a damaged record replaces
// it by a copy from a [Repairer].
//
// One goroutine may call Append, Flush and End, and one Drop and Link. The rest
// is safe beside them.
package commitlog

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sync"

	"github.com/tminusmq/tminus/internal/damage"
)

const (
	// flushBytes bounds the memory that appended records wait in.
	flushBytes = 256 << 10

	// writebackBytes is how much is sent on to the disk at a time. Left to itself the
	// kernel would write it all at the next snapshot, and hold up the Raft log's syncs.
	writebackBytes = 2 << 20
)

// ErrDropped says that a record's segment has been removed.
var ErrDropped = errors.New("no longer in the commit log")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Location finds a record and proves it whole.
type Location struct {
	Position int64
	Size     int32
	Checksum uint32
}

// Holds reports whether these are the record's bytes.
func (at Location) Holds(record []byte) bool {
	return len(record) == int(at.Size) && crc32.Checksum(record, castagnoli) == at.Checksum
}

// Log is an open commit log.
type Log struct {
	dir   string
	files *fileCache

	last     *os.File // nil in an empty log, and in one that is only read
	lastBase int64
	end      int64  // includes what waits in pending
	pending  []byte // appended to the last segment, but not yet written
	written  int64  // to the operating system
	sent     int64  // on to the disk
	synced   int64  // by Link

	repairer Repairer   // or nil
	repairMu sync.Mutex // lets one record be repaired at a time; taken before mu

	mu       sync.RWMutex // guards segments, and is held while one is read
	segments []segment
}

// Open opens the log in dir, which is durable up to end, and cuts off whatever
// lies past that. It has at most maxOpen files open for reading.
func Open(dir string, end int64, maxOpen int) (*Log, error) {
	l, err := open(dir, end, maxOpen)
	if err != nil || len(l.segments) == 0 {
		return l, err
	}
	last := l.segments[len(l.segments)-1]
	l.lastBase = last.Base
	if l.last, err = os.OpenFile(last.path, os.O_WRONLY, 0); err != nil {
		return nil, err
	}
	if err := l.last.Truncate(end - last.Base); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// OpenReadOnly opens the log in dir up to end, and changes nothing but what it
// repairs. It suits one reader that goes through it in order.
func OpenReadOnly(dir string, end int64) (*Log, error) { return open(dir, end, 1) }

func open(dir string, end int64, maxOpen int) (*Log, error) {
	segments, err := listSegments(dir, end)
	if err != nil {
		return nil, err
	}
	return &Log{dir: dir, files: newFileCache(maxOpen), end: end, written: end, sent: end, synced: end, segments: segments}, nil
}

// End returns the position of the next record.
func (l *Log) End() int64 { return l.end }

// Append adds the record that encode appends to a buffer, in a new segment if the
// last would outgrow segmentBytes. It can be read after the next Flush.
func (l *Log) Append(encode func(dst []byte) []byte, segmentBytes int64) (Location, error) {
	extended := encode(l.pending)
	record := extended[len(l.pending):]
	if l.last == nil || l.end+int64(len(record))-l.lastBase > segmentBytes {
		if err := l.roll(); err != nil {
			return Location{}, err
		}
		extended = append(l.pending, record...) //nolint:gocritic // it becomes l.pending
		record = extended
	}
	at := Location{Position: l.end, Size: int32(len(record)), Checksum: crc32.Checksum(record, castagnoli)}
	l.pending = extended
	l.end += int64(len(record))
	if len(l.pending) >= flushBytes {
		return at, l.Flush()
	}
	return at, nil
}

func (l *Log) roll() error {
	if err := l.Flush(); err != nil {
		return err
	}
	file, err := os.OpenFile(segmentPath(l.dir, l.end), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	previous := l.last
	l.last, l.lastBase = file, l.end

	l.mu.Lock()
	defer l.mu.Unlock()
	if previous != nil {
		l.segments[len(l.segments)-1].End = l.end
		err = previous.Close()
	}
	l.segments = append(l.segments, segment{Extent{l.end, growing}, file.Name()})
	return err
}

// Flush hands appended records to the operating system. It does not sync.
func (l *Log) Flush() error {
	if len(l.pending) == 0 {
		return nil
	}
	_, err := l.last.WriteAt(l.pending, l.written-l.lastBase)
	l.pending, l.written = l.pending[:0], l.end
	if from := max(l.sent, l.lastBase); l.written-from >= writebackBytes {
		l.sent = from + (l.written-from)/writebackBytes*writebackBytes // a page that is still being filled must stay
		startWriteback(l.last, from-l.lastBase, l.sent-from)
	}
	return err
}

// Read appends a record to dst, after checking it against its checksum.
func (l *Log) Read(dst []byte, at Location) ([]byte, error) {
	dst = slices.Grow(dst, int(at.Size))
	record := dst[len(dst) : len(dst)+int(at.Size)]
	err := l.readInto(record, at)
	if damage.Is(err) {
		err = l.repair(record, at)
	}
	if err != nil {
		return nil, err
	}
	return dst[:len(dst)+len(record)], nil
}

// ReadUnrepaired returns a record if it is sound as it stands.
func (l *Log) ReadUnrepaired(at Location) ([]byte, error) {
	record := make([]byte, at.Size)
	if err := l.readInto(record, at); err != nil {
		return nil, err
	}
	return record, nil
}

func (l *Log) readInto(record []byte, at Location) error {
	err := l.within(at, func(file *os.File, offset int64) error {
		_, err := file.ReadAt(record, offset)
		if err == nil && !at.Holds(record) {
			return errors.New("it fails its checksum")
		}
		return err
	})
	if errors.Is(err, ErrDropped) {
		return err
	}
	return damage.Mark(err)
}

// within lets read use the file of a record, and says where an error arose.
func (l *Log) within(at Location, read func(file *os.File, offset int64) error) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	i := l.holding(at.Position)
	if i < 0 || at.Position >= l.segments[i].End {
		return fmt.Errorf("%s: position %d is %w", l.dir, at.Position, ErrDropped)
	}
	s := l.segments[i]
	if err := l.files.with(s.path, func(file *os.File) error { return read(file, at.Position-s.Base) }); err != nil {
		return fmt.Errorf("%s: the record at position %d: %w", s.path, at.Position, err)
	}
	return nil
}

// Close closes the files, and drops what was not flushed.
func (l *Log) Close() error {
	if l.last == nil {
		return l.files.close()
	}
	return errors.Join(l.files.close(), l.last.Close())
}
