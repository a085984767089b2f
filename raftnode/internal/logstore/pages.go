package logstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"runtime/debug"

	"github.com/tminusmq/tminus/internal/damage"
)

// Bolt trusts its file. A damaged page makes it loop, or fault on a goroutine of
// its own where nothing can recover, and a damaged meta page makes it quietly
// open the transaction before the last, forgetting an entry or a vote that this
// node has acknowledged. So the tree's structure is checked before Bolt sees it.

const (
	headerBytes  = 16 // of a page: id, kind, count of elements, count of overflow pages
	elementBytes = 16
	bucketBytes  = 16 // root page and sequence; a small bucket's only page follows

	kindBranch = 1
	kindLeaf   = 2
)

var native = binary.NativeEndian

// guardPages is for pages that were damaged after that check. Bolt then panics, or
// faults in its map, and this returns that as an error.
func guardPages(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damage.Mark(fmt.Errorf("a page cannot be read: %v", cause))
		}
	}()
	return use()
}

type meta struct {
	pageBytes   int64
	root        uint64
	pages       uint64
	transaction uint64
}

// readMeta reads a meta page. The part that counts lies within one sector, so a
// power loss cannot tear it, and a bad checksum can only be damage.
func readMeta(file *os.File, at int64) (meta, error) {
	const summedBytes = 56
	var raw [summedBytes + 8]byte
	if _, err := file.ReadAt(raw[:], at+headerBytes); err != nil {
		return meta{}, fmt.Errorf("read the meta page at byte %d: %w", at, err)
	}
	sum := fnv.New64a()
	sum.Write(raw[:summedBytes])
	if sum.Sum64() != native.Uint64(raw[summedBytes:]) {
		return meta{}, fmt.Errorf("the meta page at byte %d fails its checksum", at)
	}
	return meta{int64(native.Uint32(raw[8:])), native.Uint64(raw[16:]), native.Uint64(raw[40:]), native.Uint64(raw[48:])}, nil
}

func checkPages(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err) // the caller names the file
	}
	defer file.Close() //nolint:errcheck // it was only read
	newest, err := readMeta(file, 0)
	if err != nil {
		return err
	}
	if second, err := readMeta(file, newest.pageBytes); err != nil {
		return err
	} else if second.transaction > newest.transaction {
		newest = second
	}
	if _, err := file.ReadAt(make([]byte, 1), int64(newest.pages)*newest.pageBytes-1); err != nil {
		return fmt.Errorf("it should have %d pages: %w", newest.pages, err)
	}
	w := walk{file: file, meta: newest, seen: make([]bool, newest.pages)}
	return w.page(newest.root, &order{holdsBuckets: true})
}

// walk visits every page that the newest transaction reaches.
type walk struct {
	file *os.File
	meta
	seen []bool
}

// order follows the keys of one bucket, which must ascend.
type order struct {
	holdsBuckets bool
	last         []byte
	fromBranch   bool // last only says where the next page starts
}

func (o *order) accept(key []byte, fromBranch bool) bool {
	step := bytes.Compare(key, o.last)
	ascends := step > 0 || step == 0 && o.fromBranch
	o.last, o.fromBranch = key, fromBranch
	return ascends
}

func (w *walk) page(id uint64, keys *order) error {
	damaged := fmt.Errorf("page %d is damaged", id)
	if id < 2 || id >= w.pages {
		return damaged
	}
	var header [headerBytes]byte
	if _, err := w.file.ReadAt(header[:], int64(id)*w.pageBytes); err != nil {
		return err
	}
	span := 1 + uint64(native.Uint32(header[12:]))
	if native.Uint64(header[:]) != id || id+span > w.pages {
		return damaged
	}
	for covered := id; covered < id+span; covered++ {
		if w.seen[covered] {
			return damaged
		}
		w.seen[covered] = true
	}
	page := make([]byte, int64(span)*w.pageBytes)
	if _, err := w.file.ReadAt(page, int64(id)*w.pageBytes); err != nil {
		return err
	}
	return w.elements(page, keys, damaged)
}

func (w *walk) elements(page []byte, keys *order, damaged error) error {
	if len(page) < headerBytes {
		return damaged
	}
	kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	if kind != kindLeaf && (kind != kindBranch || count == 0) || headerBytes+count*elementBytes > len(page) {
		return damaged
	}
	for i := range count {
		element := page[headerBytes+i*elementBytes:]
		word := func(n int) int { return int(native.Uint32(element[4*n:])) }
		flags, at, keyBytes, valueBytes := word(0), word(1), word(2), word(3)
		if kind == kindBranch {
			at, keyBytes, valueBytes = word(0), word(1), 0
		}
		if at+keyBytes+valueBytes > len(element) || !keys.accept(element[at:at+keyBytes], kind == kindBranch) {
			return damaged
		}
		var err error
		switch value := element[at+keyBytes:][:valueBytes]; {
		case kind == kindBranch:
			err = w.page(native.Uint64(element[8:]), keys)
		case flags == 0 && !keys.holdsBuckets: // a value, which has a checksum of ours
		case flags != 1 || !keys.holdsBuckets || len(value) < bucketBytes:
			err = damaged
		case native.Uint64(value) == 0:
			err = w.elements(value[bucketBytes:], new(order), damaged)
		default:
			err = w.page(native.Uint64(value), new(order))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
