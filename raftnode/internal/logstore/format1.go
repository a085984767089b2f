package logstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/tminusmq/tminus/internal/damage"
)

// endMarkIndex holds a pseudo-entry whose term is an index that the log reaches at least.
const endMarkIndex = math.MaxUint64

// format1Log reads the log of format 1, whose entries are in Bolt. Their Extensions have a
// checksum of what Bolt holds. If a second follows, that is of the real data, which is in a
// payload file: Bolt then holds only the file's number, an offset and a size.
type format1Log struct {
	bolt        *raftboltdb.BoltStore
	payloadsDir string
	first, last uint64
}

// openFormat1 reads every entry, which checks it.
func openFormat1(bolt *raftboltdb.BoltStore, payloadsDir string) (*format1Log, error) {
	l := &format1Log{bolt: bolt, payloadsDir: payloadsDir}
	var mark raft.Log
	if err := l.Read(endMarkIndex, &mark); err != nil {
		return nil, damage.Mark(fmt.Errorf("read where the log ends: %v", err)) //nolint:errorlint // here "not found" is damage
	}
	first, err := bolt.FirstIndex()
	for index := first; err == nil && index != endMarkIndex; index++ {
		if err = l.Read(index, new(raft.Log)); err == nil {
			l.first, l.last = first, index
		}
	}
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		return nil, err
	}
	if l.last < mark.Term {
		return nil, damage.Mark(fmt.Errorf("the log breaks off after entry %d, but should reach %d", l.last, mark.Term))
	}
	return l, nil
}

func (l *format1Log) Bounds() (first, last uint64) { return l.first, l.last }

func (l *format1Log) Read(index uint64, entry *raft.Log) error {
	err := guardPages(func() error { return l.read(index, entry) })
	if errors.Is(err, raft.ErrLogNotFound) {
		return err
	}
	return damage.Mark(err)
}

func (l *format1Log) read(index uint64, entry *raft.Log) error {
	if err := l.bolt.GetLog(index, entry); err != nil {
		return err
	}
	wholeSum, isSound := bytes.CutPrefix(entry.Extensions, format1Checksum(entry))
	entry.Extensions = nil
	if entry.Index != index || !isSound {
		return fmt.Errorf("entry %d fails its checksum", index)
	}
	if len(wholeSum) == 0 {
		return nil
	}
	var ref struct{ File, Offset, Size uint32 }
	if _, err := binary.Decode(entry.Data, binary.BigEndian, &ref); err != nil {
		return fmt.Errorf("entry %d: %w", index, err)
	}
	file, err := os.Open(filepath.Join(l.payloadsDir, fmt.Sprintf("%06d", ref.File)))
	if err != nil {
		return fmt.Errorf("entry %d: %w", index, err)
	}
	entry.Data, err = io.ReadAll(io.NewSectionReader(file, int64(ref.Offset), int64(ref.Size)))
	if err == nil && !bytes.Equal(wholeSum, format1Checksum(entry)) {
		err = fmt.Errorf("entry %d fails its checksum in %s", index, file.Name())
	}
	return errors.Join(err, file.Close())
}

func format1Checksum(entry *raft.Log) []byte {
	head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{byte(entry.Type)}, entry.Index), entry.Term)
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, entry.Data))
}
