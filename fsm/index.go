package fsm

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/pace"
	"github.com/tminusmq/tminus/internal/filelimit"
)

func openIndex(dir string, o Options, pacer *pace.Pacer) (index *pebble.DB, err error) {
	options := indexOptions(o.Logger)
	options.MaxOpenFiles = filelimit.Current().IndexTables
	// Only compactions ask, so the index is open by then. It is behind when it is half way to stopping writes.
	options.FS = pacer.FS(func() bool { return int(index.Metrics().Levels[0].Sublevels) >= options.L0StopWritesThreshold/2 })
	options.MemTableStopWritesThreshold = 3 // a checkpoint may begin a flush while a slow one runs
	options.EventListener.WriteStallBegin = func(pebble.WriteStallBeginInfo) { pacer.Suspend() }
	options.EventListener.WriteStallEnd = pacer.Resume
	// Pebble would retry a failed flush for ever, with writes stalled behind it.
	options.EventListener.BackgroundError = func(err error) { o.Fail(indexError(dir, err)) }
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

// indexError names the damaged file of the index in dir, if Pebble knows it, and otherwise dir.
func indexError(dir string, err error) error {
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return fmt.Errorf("%s: %w", info.Path, info.Details)
	}
	return fmt.Errorf("%s: %w", dir, err)
}

// frozenOpenTables keeps a checkpoint's index within the files that a node has to spare.
const frozenOpenTables = 4

// openFrozenIndex opens a checkpoint's index without writing to its directory.
func openFrozenIndex(dir string) (*pebble.DB, error) {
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
		return pebble.SpanPolicy{}, newKey(first[0]).end(), nil
	}
	return options
}

// indexLogger keeps Pebble's routine messages out of the operator's way.
type indexLogger struct{ *zap.SugaredLogger }

func (l indexLogger) Infof(format string, args ...any) { l.Debugf(format, args...) }

// unlockedFS lets several readers open one checkpoint, which nobody writes.
type unlockedFS struct{ vfs.FS }

func (unlockedFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// get reads one value, and reports whether it exists. The value must not keep
// byte slices, which share the index's memory.
func get(r pebble.Reader, k key, value codec.Func) (bool, error) {
	raw, closer, err := r.Get(k)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, errors.Join(codec.Decode(raw, value), closer.Close())
}

// span is a range of keys, from inclusive and until exclusive.
type span struct {
	from, until key
	backward    bool
}

func prefixed(prefix key) span { return span{from: prefix, until: prefix.end()} }

// scan visits the keys of a span in order, for as long as visit returns true.
func scan(r pebble.Reader, s span, visit func(k key, value []byte) (bool, error)) error {
	if s.until != nil && bytes.Compare(s.from, s.until) >= 0 {
		return nil
	}
	it, err := r.NewIter(&pebble.IterOptions{LowerBound: s.from, UpperBound: s.until})
	if err != nil {
		return err
	}
	first, next := it.First, it.Next
	if s.backward {
		first, next = it.Last, it.Prev
	}
	for ok := first(); ok; ok = next() {
		value, err := it.ValueAndErr()
		if err == nil {
			ok, err = visit(it.Key(), value)
		}
		if err != nil || !ok {
			return errors.Join(err, it.Close())
		}
	}
	return it.Close()
}

// nothing is the value of a key that says it all.
func nothing(*codec.Codec) {}

func number(n *int64) codec.Func { return func(c *codec.Codec) { codec.Int(c, n) } }
