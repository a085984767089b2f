package store

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/internal/pace"
	"github.com/tminusmq/tminus/internal/filelimit"
)

func openIndex(dir string, o Options) (index *pebble.DB, err error) {
	options, pacer := indexOptions(o.Logger), o.Pacer
	options.MaxOpenFiles = filelimit.Current().IndexTables
	// Only compactions ask, so the index is open by then. It is behind when it is half way to stopping writes.
	options.FS = pacer.FS(func() bool { return int(index.Metrics().Levels[0].Sublevels) >= options.L0StopWritesThreshold/2 })
	options.MemTableStopWritesThreshold = 3 // a checkpoint may begin a flush while a slow one runs
	options.EventListener.WriteStallBegin = func(pebble.WriteStallBeginInfo) { pacer.Suspend() }
	options.EventListener.WriteStallEnd = pacer.Resume
	// Pebble would retry a failed flush for ever, with writes stalled behind it.
	options.EventListener.BackgroundError = func(err error) { o.Fail(IndexError(dir, err)) }
	options.EventListener.DataCorruption = func(info pebble.DataCorruptionInfo) {
		o.Fail(fmt.Errorf("%s: %w", info.Path, info.Details))
	}
	scheduler := pace.NewScheduler()
	options.Experimental.CompactionScheduler = scheduler
	if index, err = pebble.Open(dir, options); err == nil {
		scheduler.Start()
	}
	return index, err
}

// IndexError names the damaged file of the index in dir, if Pebble knows it, and otherwise dir.
func IndexError(dir string, err error) error {
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return fmt.Errorf("%s: %w", info.Path, info.Details)
	}
	return fmt.Errorf("%s: %w", dir, err)
}

// frozenOpenTables keeps a checkpoint's index within the files that a node has to spare.
const frozenOpenTables = 4

// OpenFrozenIndex opens a checkpoint's index without writing to its directory.
func OpenFrozenIndex(dir string) (*pebble.DB, error) {
	options := indexOptions(zap.NewNop())
	options.ReadOnly, options.FS = true, unlockedFS{vfs.Default}
	options.EventListener.DataCorruption = func(pebble.DataCorruptionInfo) {} // the read fails too
	options.FileCache = pebble.NewFileCache(1, frozenOpenTables)
	defer options.FileCache.Unref()
	return pebble.Open(dir, options)
}

func indexOptions(logger *zap.Logger) *pebble.Options {
	options := &pebble.Options{
		DisableWAL:            true, // the Raft log is the write-ahead log
		FormatMajorVersion:    pebble.FormatTableFormatV6,
		CacheSize:             64 << 20, // memtables count against it
		MemTableSize:          16 << 20,
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 32,
		Logger:                indexLogger{logger.Sugar()},
		EventListener:         &pebble.EventListener{},
	}
	// Most look-ups of an idempotency key find nothing, and most of a delayed
	// message find nothing in all but one table.
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression } // soon rewritten
	options.Levels[1].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	// Compaction is the index's main cost. Row blocks are the cheaper to write.
	// And most spaces of keys grow only at their end, so a table that stays within
	// one space overlaps few others, and is seldom rewritten.
	options.Experimental.EnableColumnarBlocks = func() bool { return false }
	options.Experimental.ReadSamplingMultiplier = -1
	options.Experimental.SpanPolicyFunc = func(first []byte) (pebble.SpanPolicy, []byte, error) {
		return pebble.SpanPolicy{}, NewKey(first[0]).End(), nil
	}
	return options
}

// indexLogger keeps Pebble's routine messages out of the operator's way.
type indexLogger struct{ *zap.SugaredLogger }

func (l indexLogger) Infof(format string, args ...any) { l.Debugf(format, args...) }

// unlockedFS lets several readers open one checkpoint, which nobody writes.
type unlockedFS struct{ vfs.FS }

func (unlockedFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// VerifyTable checks each block of one of the index's tables against its checksum.
func VerifyTable(name string) error {
	file, err := vfs.Default.Open(name)
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	options := indexOptions(zap.NewNop())
	options.EnsureDefaults()
	table, err := sstable.NewReader(context.Background(), readable, options.MakeReaderOptions())
	if err != nil {
		return errors.Join(err, readable.Close())
	}
	return errors.Join(table.ValidateBlockChecksums(), table.Close())
}
