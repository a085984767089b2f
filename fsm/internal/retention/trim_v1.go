package retention

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// TrimV1 applies a [command.TrimV1].
func TrimV1(b *messages.Batch, t *command.TrimV1) (result command.Result) {
	if b.Version > command.Version1 {
		return command.Result{Err: fmt.Errorf("%w command: only version 1 trims", command.ErrInvalid)}
	}
	start := b.LogStart
	mins := make(map[store.QueueRef]int64)
	for _, at := range oldestRecords(b, t.Until, t.Quota) {
		r, ok := b.Read(at)
		if !ok || r.StoreMillis >= t.BeforeMillis {
			break
		}
		if messages.IsParked(&r) {
			b.CarryForward(&r, at)
		} else {
			released := b.ForgetEnd(&r)
			if of := b.Topics.Get(r.Topic); of != nil && r.Position >= of.Since {
				b.ForgetKeys(of, &r, released)
				mins[store.QueueRef{Topic: of.ID, ID: r.QueueID}] = r.QueueOffset + 1
			}
		}
		b.LogStart = at.Position + int64(at.Size)
		result.Count++
	}
	for ref, offset := range mins { // each has keys of its own, so the order leaves no trace
		b.RaiseMin(ref, offset)
	}
	store.RecordList.Advance(b.Batch, start, b.LogStart)
	return result
}
