package store

import (
	"bytes"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Reader is the index as a batch or a reader sees it.
type Reader interface{ pebble.Reader }

// Get reads one value, and reports whether it exists. The value must not keep
// byte slices, which share the index's memory.
func Get(r Reader, k Key, value codec.Func) (bool, error) {
	raw, closer, err := r.Get(k)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, errors.Join(codec.Decode(raw, value), closer.Close())
}

// Span is a range of keys, from inclusive and until exclusive.
type Span struct {
	From, Until Key
	Backward    bool
}

// Prefixed returns the span of the keys that start with a prefix.
func Prefixed(prefix Key) Span { return Span{From: prefix, Until: prefix.End()} }

// Scan visits the keys of a span in order, for as long as visit returns true.
func Scan(r Reader, s Span, visit func(k Key, value []byte) (bool, error)) error {
	if s.Until != nil && bytes.Compare(s.From, s.Until) >= 0 {
		return nil
	}
	it, err := r.NewIter(&pebble.IterOptions{LowerBound: s.From, UpperBound: s.Until})
	if err != nil {
		return err
	}
	first, next := it.First, it.Next
	if s.Backward {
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
