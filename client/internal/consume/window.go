package consume

import (
	"context"
	"sync"

	"github.com/tminusmq/tminus/transport/record"
)

// maxPullMessages is the most that one pull asks for.
const maxPullMessages = 128

// window holds a queue's messages from the oldest unfinished one to the last
// one pulled. It is the one place that decides what may be committed, and when
// there is room to pull.
//
// Finished messages behind an unfinished one still count against maxMessages,
// though not against maxBytes. That bounds what a crash can repeat.
type window struct {
	maxMessages, maxBytes int
	shrunk                chan struct{} // wakes the one goroutine that pulls

	mu      sync.Mutex // guards the fields below, and the writing of each entry
	entries []*entry   // by offset; the first is not finished
	bytes   int        // of the entries that are not finished
	next    int64      // the offset to pull from
}

type entry struct {
	record *record.Record // nil once finished
	offset int64
}

func newWindow(start int64, maxMessages, maxBytes int) *window {
	return &window{next: start, maxMessages: maxMessages, maxBytes: maxBytes, shrunk: make(chan struct{}, 1)}
}

func sizeOf(r *record.Record) int { return len(r.Body) + len(r.Properties) }

// room returns how much the next pull may ask for, or zeros if it must wait.
// It waits for a worthwhile amount, so that pulls do not shrink to one message.
func (w *window) room() (messages, bytes int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	messages = min(maxPullMessages, (w.maxMessages+1)/2)
	if len(w.entries)+messages > w.maxMessages || w.bytes > w.maxBytes/2 {
		return 0, 0
	}
	return messages, w.maxBytes - w.bytes
}

// await waits until ready, which can only become true as messages finish.
func (w *window) await(ctx context.Context, ready func() bool) bool {
	for !ready() && ctx.Err() == nil {
		select {
		case <-w.shrunk:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (w *window) empty() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.entries) == 0
}

// add takes in the result of a pull. Offsets below next that are not among
// the records were filtered out, and need no handling.
func (w *window) add(records []record.Record, next int64) []*entry {
	added := make([]*entry, len(records))
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range records {
		added[i] = &entry{record: &records[i], offset: records[i].QueueOffset}
		w.bytes += sizeOf(&records[i])
	}
	w.entries, w.next = append(w.entries, added...), next
	return added
}

// finish notes that e needs no more handling.
func (w *window) finish(e *entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bytes -= sizeOf(e.record)
	e.record = nil
	for len(w.entries) > 0 && w.entries[0].record == nil {
		w.entries = w.entries[1:]
	}
	select {
	case w.shrunk <- struct{}{}:
	default:
	}
}

// committable returns the offset below which every message is finished.
func (w *window) committable() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.entries) > 0 {
		return w.entries[0].offset
	}
	return w.next
}
