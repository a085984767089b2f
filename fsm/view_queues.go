package fsm

import (
	"errors"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// Bounds are the offsets that a queue holds: from Min, and below Max.
type Bounds struct {
	Min, Max int64
}

// boundsOf returns what callers know of a queue.
func boundsOf(q store.QueueBounds) Bounds { return Bounds{q.Min, q.Max} }

// One Read does at most this much work, whatever its filter lets through.
const (
	maxScanSlots = 4096
	maxScanBytes = 1 << 20
)

// ReadRequest says which of a queue's records are wanted.
type ReadRequest struct {
	Queue       command.QueueID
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
	err := v.withQueue(request.Queue, func(st *store.ReadState, ref store.QueueRef, bounds Bounds) error {
		page.Bounds = bounds
		if request.From < bounds.Min || request.From >= bounds.Max {
			return nil
		}
		return st.Log.WithReader(func(reader *commitlog.Reader) error { return request.fill(&page, st, ref, reader) })
	})
	return page, err
}

func (r *ReadRequest) fill(page *Page, st *store.ReadState, ref store.QueueRef, reader *commitlog.Reader) error {
	hashes := make([]uint32, len(r.Tags))
	for i, tag := range r.Tags {
		hashes[i] = messages.HashTag(tag)
	}
	var found, scannedBytes int
	page.Next = min(page.Max, r.From+maxScanSlots)
	return store.ScanSlots(st.Index, ref, r.From, page.Next, func(offset int64, at store.Slot) (bool, error) {
		if len(hashes) > 0 && !slices.Contains(hashes, at.TagHash) {
			return true, nil
		}
		if found > 0 && len(page.Records)+int(at.Size) > r.MaxBytes {
			page.Next = offset
			return false, nil
		}
		if page.Records == nil && r.Match == nil { // the rest are probably as large as the first
			page.Records = make([]byte, 0, min(int(at.Size)*min(r.MaxMessages, int(page.Next-offset)), r.MaxBytes, maxScanBytes))
		}
		extended, err := reader.Append(page.Records, at.Location)
		if errors.Is(err, commitlog.ErrDropped) {
			extended, err = st.ReadRaw(page.Records, at.Location)
		}
		if err != nil {
			return false, err
		}
		if ok, err := r.matches(extended[len(page.Records):]); err != nil {
			return false, err
		} else if ok {
			page.Records, found = extended, found+1
		} else {
			page.Records = extended[:len(page.Records)]
		}
		scannedBytes += int(at.Size)
		if found >= r.MaxMessages || scannedBytes >= maxScanBytes {
			page.Next = offset + 1
			return false, nil
		}
		return true, nil
	})
}

func (r *ReadRequest) matches(raw []byte) (bool, error) {
	if r.Match == nil {
		return true, nil
	}
	record, _, err := record.Decode(raw)
	return err == nil && r.Match(record.Properties), err
}

// withQueue is withFiles for a read of one queue.
func (v *View) withQueue(queue command.QueueID, use func(*store.ReadState, store.QueueRef, Bounds) error) error {
	return v.withFiles(func(st *store.ReadState) error {
		ref, err := st.Resolve(queue)
		if err != nil {
			return err
		}
		return use(st, ref, boundsOf(st.Bounds.Get(ref)))
	})
}

// Bounds returns the offsets that a queue holds.
func (v *View) Bounds(queue command.QueueID) (bounds Bounds, err error) {
	err = v.withQueue(queue, func(_ *store.ReadState, _ store.QueueRef, b Bounds) error {
		bounds = b
		return nil
	})
	return bounds, err
}

// OffsetAt returns the first offset that was stored at or after a Unix time in
// milliseconds, or the queue's end.
func (v *View) OffsetAt(queue command.QueueID, millis int64) (int64, error) {
	return read(v, func(st *store.ReadState) (int64, error) {
		return st.SearchQueue(queue, func(at store.Slot) bool { return nanos.Millis(at.Time) >= millis })
	})
}

// Messages returns how many messages a topic's queues hold.
func (v *View) Messages(topic string) (count int64) {
	t, err := v.own.LiveTopic(topic)
	if err != nil {
		return 0
	}
	for _, ref := range v.own.QueuesOf(t) {
		count += v.own.Bounds.Get(ref).Max - v.own.Bounds.Get(ref).Min
	}
	return count - t.Options.Gaps
}

// OffsetBefore returns the last offset below another at which a queue has a message.
func (v *View) OffsetBefore(queue command.QueueID, below int64) (offset int64, found bool, err error) {
	err = v.withQueue(queue, func(st *store.ReadState, ref store.QueueRef, bounds Bounds) error {
		// Each look goes twice as far back, so a long gap takes few of them.
		for until, length := min(below, bounds.Max), int64(1); until > bounds.Min && !found; until, length = until-length, 2*length {
			err := store.ScanSlots(st.Index, ref, max(until-length, bounds.Min), until, func(at int64, _ store.Slot) (bool, error) {
				offset, found = at, true
				return true, nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return offset, found, err
}
