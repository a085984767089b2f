package wal

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/raft"
)

const (
	// blockBytes aligns entries, so that a torn write cannot harm an earlier one. The
	// first block holds only the offset up to which the segment has been synced.
	blockBytes = 4 << 10

	// An entry starts with the size of its data, its index, its term and its type.
	headerBytes = 4 + 8 + 8 + 1
)

// Place is where an entry starts.
type Place struct {
	File       int        `json:"file"`
	Generation generation `json:"generation"`
	Offset     int64      `json:"offset"`
}

// Footprint returns how much of the disk an entry with so much data takes.
func Footprint(dataBytes int) int64 {
	return roundUp(int64(sectorsFor(headerBytes+dataBytes))*sectorBytes, blockBytes)
}

func roundUp(n, step int64) int64 { return (n + step - 1) / step * step }

// segmentReader reads one file.
type segmentReader struct{ *os.File }

// content reads so many bytes from consecutive sectors.
func (r segmentReader) content(at Place, bytes int) ([]byte, error) {
	sectors := make([]byte, sectorsFor(bytes)*sectorBytes)
	if _, err := r.ReadAt(sectors, at.Offset); err != nil && !errors.Is(err, io.EOF) { // the rest counts as unwritten
		return nil, err
	}
	content, err := at.Generation.unseal(sectors, at.Offset)
	if err != nil {
		return nil, err
	}
	return content[:bytes], nil
}

// syncedUntil returns the offset before which no entry can be torn.
func (r segmentReader) syncedUntil(of Place) (int64, error) {
	of.Offset = 0
	mark, err := r.content(of, 8)
	if err != nil {
		return 0, fmt.Errorf("%s: read where it ends: %w", r.Name(), err)
	}
	return int64(be.Uint64(mark)), nil
}

func (r segmentReader) entry(at Place, index uint64, entry *raft.Log) error {
	content, err := r.content(at, headerBytes)
	if err == nil {
		content, err = r.content(at, headerBytes+int(be.Uint32(content)))
	}
	if err == nil && be.Uint64(content[4:]) != index {
		err = fmt.Errorf("entry %d is in its place", be.Uint64(content[4:]))
	}
	if err != nil {
		return fmt.Errorf("%s: entry %d: %w", r.Name(), index, err)
	}
	*entry = raft.Log{Index: index, Term: be.Uint64(content[12:]), Type: raft.LogType(content[20]), Data: content[headerBytes:]}
	return nil
}

func appendHeader(dst []byte, entry *raft.Log) []byte {
	return append(be.AppendUint64(be.AppendUint64(be.AppendUint32(dst, uint32(len(entry.Data))), entry.Index), entry.Term), byte(entry.Type))
}
