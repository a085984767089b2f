package retention

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Compact applies a [command.Compact].
func Compact(b *messages.Batch, c *command.Compact) command.Result {
	var records []commitlog.Location
	quota := c.Quota
	b.OK(store.ScanKept(b.Writes, max(c.From, 0), max(c.Until, 0), func(at commitlog.Location) (bool, error) {
		if !quota.Spend(at.Size) {
			return false, nil
		}
		records = append(records, at)
		return true, nil
	}))
	for _, at := range records {
		r, ok := b.Read(at)
		if !ok {
			break
		}
		if messages.IsParked(&r) {
			b.CarryForward(&r, at)
		} else {
			copied := b.AppendAsIs(&r)
			b.Put(store.MovedKey(r.Position), store.LocationValue(&copied))
		}
		b.Unkeep(at)
	}
	return command.Result{Count: len(records)}
}
