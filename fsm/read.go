package fsm

import (
	"errors"
	"slices"
	"sort"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/transport/record"
)

// One Read does at most this much work, whatever its filter lets through.
const (
	maxScanSlots = 4096
	maxScanBytes = 1 << 20
)

// ReadRequest says which of a queue's records are wanted.
type ReadRequest struct {
	Queue       QueueID
	From        int64
	MaxMessages int
	MaxBytes    int // the first record is returned whatever its size

	// Match, if set, selects records by their properties.
	Match func(record.Properties) bool
	// Tags, if set, promises that Match accepts only records with one of them.
	Tags []string
}

// Page is the outcome of a [View.Read].
type Page struct {
	Bounds
	Records []byte // end to end, as a pull reply carries them
	Next    int64  // where to go on; From if that is out of bounds
}

// Read returns the next records of a queue. It examines a bounded number, so
// with a filter the page may be empty although Next is below Max.
func (v *View) Read(request ReadRequest) (Page, error) {
	page := Page{Next: request.From}
	hashes := make([]uint32, len(request.Tags))
	for i, tag := range request.Tags {
		hashes[i] = hashTag(tag)
	}
	err := v.withQueue(request.Queue, func(st *readState, ref queueRef, bounds Bounds) error {
		page.Bounds = bounds
		if request.From < bounds.Min || request.From >= bounds.Max {
			return nil
		}
		var found, scannedBytes int
		page.Next = min(bounds.Max, request.From+maxScanSlots)
		return scanSlots(st.index, ref, request.From, page.Next, func(offset int64, at slot) (bool, error) {
			if len(hashes) > 0 && !slices.Contains(hashes, at.tagHash) {
				return true, nil
			}
			if found > 0 && len(page.Records)+int(at.Size) > request.MaxBytes {
				page.Next = offset
				return false, nil
			}
			extended, err := st.readRaw(page.Records, at.location)
			if err != nil {
				return false, err
			}
			if ok, err := request.matches(extended[len(page.Records):]); err != nil {
				return false, err
			} else if ok {
				page.Records, found = extended, found+1
			} else {
				page.Records = extended[:len(page.Records)]
			}
			if scannedBytes += int(at.Size); found >= request.MaxMessages || scannedBytes >= maxScanBytes {
				page.Next = offset + 1
				return false, nil
			}
			return true, nil
		})
	})
	return page, err
}

func (r *ReadRequest) matches(raw []byte) (bool, error) {
	if r.Match == nil {
		return true, nil
	}
	record, _, err := record.Decode(raw)
	return err == nil && r.Match(record.Properties), err
}

// withQueue is withFiles for a read of one queue.
func (v *View) withQueue(queue QueueID, use func(*readState, queueRef, Bounds) error) error {
	return v.withFiles(func(st *readState) error {
		ref, err := st.resolve(queue)
		if err != nil {
			return err
		}
		return use(st, ref, st.bounds.Get(ref).Bounds)
	})
}

// Bounds returns the offsets that a queue holds.
func (v *View) Bounds(queue QueueID) (bounds Bounds, err error) {
	err = v.withQueue(queue, func(_ *readState, _ queueRef, b Bounds) error {
		bounds = b
		return nil
	})
	return bounds, err
}

// OffsetAt returns the first offset that was stored at or after a Unix time in
// milliseconds, or the queue's end.
func (v *View) OffsetAt(queue QueueID, millis int64) (int64, error) {
	return read(v, func(st *readState) (int64, error) {
		return st.searchQueue(queue, func(at slot) bool { return millisOf(at.time) >= millis })
	})
}

// searchQueue is searchSlots for a queue that may not exist.
func (s *readState) searchQueue(queue QueueID, reached func(slot) bool) (offset int64, err error) {
	ref, err := s.resolve(queue)
	if err != nil {
		return 0, err
	}
	return searchSlots(s.index, ref, s.bounds.Get(ref).Bounds, reached)
}

// searchSlots finds the first slot that has reached some point, or the queue's end.
func searchSlots(index pebble.Reader, ref queueRef, queue Bounds, reached func(slot) bool) (_ int64, err error) {
	found := sort.Search(int(queue.Max-queue.Min), func(i int) bool {
		isPast := true
		err = errors.Join(err, scanSlots(index, ref, queue.Min+int64(i), queue.Max, func(_ int64, at slot) (bool, error) {
			isPast = reached(at)
			return false, nil
		}))
		return isPast
	})
	return queue.Min + int64(found), err
}
