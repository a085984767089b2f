package commitlog

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"syscall"

	"github.com/tminusmq/tminus/internal/damage"
)

const (
	suffix = ".log"

	// growing is the end of the last segment.
	growing = math.MaxInt64
)

// Extent is the positions of a segment: from Base, and below End.
type Extent struct {
	Base, End int64
}

// Size returns the bytes between the two.
func (e Extent) Size() int64 { return e.End - e.Base }

type segment struct {
	Extent
	path string
}

// Segment is the part of one file that lies before some end of the log.
type Segment struct {
	Name string
	Size int64
}

func segmentPath(dir string, base int64) string {
	return filepath.Join(dir, fmt.Sprintf("%020d%s", base, suffix))
}

// BaseOf returns the first position of the segment whose file has that name.
func BaseOf(name string) (int64, error) {
	return strconv.ParseInt(strings.TrimSuffix(name, suffix), 10, 64)
}

// listSegments finds the segments that start before end.
func listSegments(dir string, end int64) (segments []segment, err error) {
	entries, err := os.ReadDir(dir) // sorted by name, and so by position
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		base, err := BaseOf(entry.Name())
		if err != nil || base >= end {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		segments = append(segments, segment{Extent{base, base + info.Size()}, segmentPath(dir, base)})
	}
	if len(segments) > 0 {
		segments[len(segments)-1].End = growing
	}
	return segments, nil
}

// holding returns the index of the last segment that starts at or before a
// position, or -1.
func (l *Log) holding(position int64) int {
	return sort.Search(len(l.segments), func(i int) bool { return l.segments[i].Base > position }) - 1
}

// Find returns the base of the segment that holds a position, which must not have
// been dropped, and how many segments are before it.
func (l *Log) Find(position int64) (base int64, before int) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	i := l.holding(position)
	if i < 0 {
		return 0, 0
	}
	return l.segments[i].Base, i
}

// Closed returns the segments that were closed when the log had an end, and where
// the last one started.
func (l *Log) Closed(end int64) (closed []Extent, lastBase int64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, s := range l.segments[:l.holding(end-1)+1] {
		lastBase = s.Base
		if s.End < end {
			closed = append(closed, s.Extent)
		}
	}
	return closed, lastBase
}

// Links returns how many names the file of a segment has.
func (l *Log) Links(base int64) (int, error) {
	info, err := os.Stat(segmentPath(l.dir, base))
	if err != nil {
		return 0, err
	}
	return int(info.Sys().(*syscall.Stat_t).Nlink), nil
}

// Drop removes the segments that end at or before a position, but for those
// whose base keep accepts. That may leave gaps in the log.
func (l *Log) Drop(before int64, keep func(base int64) bool) (err error) {
	var dropped []string
	l.mu.Lock()
	l.segments = slices.DeleteFunc(l.segments, func(s segment) bool {
		if s.End > before || keep(s.Base) {
			return false
		}
		dropped = append(dropped, s.path)
		return true
	})
	l.mu.Unlock()
	for _, path := range dropped {
		err = errors.Join(err, l.files.evict(path), os.Remove(path))
	}
	return err
}

// Link makes the log up to end durable, and hard-links its segments into dir.
// The last one may go on growing, but its bytes before end never change.
func (l *Log) Link(dir string, end int64) (linked []Segment, err error) {
	l.mu.RLock()
	segments := slices.Clone(l.segments[:l.holding(end-1)+1])
	l.mu.RUnlock()

	for _, s := range segments {
		if s.End > l.synced {
			if err := l.files.with(s.path, (*os.File).Sync); err != nil {
				return nil, err
			}
		}
		name := filepath.Base(s.path)
		if err := os.Link(s.path, filepath.Join(dir, name)); err != nil {
			return nil, damage.Mark(err)
		}
		linked = append(linked, Segment{name, min(s.End, end) - s.Base})
	}
	l.synced = end
	return linked, nil
}
