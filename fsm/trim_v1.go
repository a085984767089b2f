package fsm

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// trimV1 is retention as version 1 had it, for the entries that it wrote. It
// removes the oldest records whether or not they were consumed, and copies those
// of pending messages to the end of the log.
type trimV1 struct {
	Until        int64 // only records before this position
	BeforeMillis int64 // and only those stored before this Unix time
	Quota        Quota
}

func (*trimV1) kind() kind { return kindTrim }

func (t *trimV1) code(c *codec.Codec) {
	codec.Int(c, &t.Until)
	codec.Int(c, &t.BeforeMillis)
	t.Quota.code(c)
}

func (t *trimV1) apply(b *batch) (result Result) {
	if b.version > version1 {
		return Result{Err: fmt.Errorf("%w command: only version 1 trims", ErrInvalid)}
	}
	start := b.logStart
	mins := make(map[queueRef]int64)
	for _, at := range b.oldestRecords(t.Until, t.Quota) {
		r, ok := b.read(at)
		if !ok || r.StoreMillis >= t.BeforeMillis {
			break
		}
		if isParked(&r) {
			b.carryForward(&r, at)
		} else {
			released := b.forgetEnd(&r)
			if of := b.topics.Get(r.Topic); of != nil && r.Position >= of.since {
				b.forgetKeys(of, &r, released)
				mins[queueRef{of.id, r.QueueID}] = r.QueueOffset + 1
			}
		}
		b.logStart = at.Position + int64(at.Size)
		result.Count++
	}
	for ref, offset := range mins { // each has keys of its own, so the order leaves no trace
		b.raiseMin(ref, offset)
	}
	recordList.advance(b, start, b.logStart)
	return result
}
