package metrics

import (
	"sync"
	"time"
)

// Flow counts messages and their bytes over the last minute, hour and day.
// It is safe for concurrent use, and its zero value has counted nothing.
type Flow struct {
	mu      sync.Mutex
	buckets [len(FlowSpans)][flowBuckets]flowBucket
}

// FlowSpans are the spans that a [Flow] reports on.
var FlowSpans = [...]time.Duration{time.Minute, time.Hour, 24 * time.Hour}

// flowBuckets divide a span. The newest is still filling, so a sum covers a little less than its span.
const flowBuckets = 12

type flowBucket struct {
	number          int64 // of its interval, since the epoch
	messages, bytes int64
}

// FlowSum is what has flowed in about one of the [FlowSpans].
type FlowSum struct {
	Messages, Bytes int64
	Covered         time.Duration // the time that it was counted over
}

// Add counts what has flowed at a time.
func (f *Flow) Add(now time.Time, messages, bytes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, span := range FlowSpans {
		number := int64(now.Sub(epoch) / (span / flowBuckets))
		b := &f.buckets[i][number%flowBuckets]
		if b.number != number {
			*b = flowBucket{number: number}
		}
		b.messages += int64(messages)
		b.bytes += int64(bytes)
	}
}

// Sums returns one sum for each span. Nothing was counted before since.
func (f *Flow) Sums(now, since time.Time) (sums [len(FlowSpans)]FlowSum) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, span := range FlowSpans {
		width := span / flowBuckets
		oldest := int64(now.Sub(epoch)/width) - flowBuckets + 1
		sums[i].Covered = min(now.Sub(epoch)-time.Duration(oldest)*width, now.Sub(since))
		for _, b := range f.buckets[i] {
			if b.number >= oldest {
				sums[i].Messages += b.messages
				sums[i].Bytes += b.bytes
			}
		}
	}
	return sums
}
