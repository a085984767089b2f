package leaseload

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/tminusmq/tminus/internal/rig"
)

// progress counts what the clients have got done.
type progress struct {
	acked, ackedInOrder                                                atomic.Int64
	repeated, delayed, renewed, redelivered, changed, forwarded, stale atomic.Int64
}

// WaitProgress waits until both groups have acknowledged some more messages,
// and until each of the rarer things has happened once in the run.
func (w *Workload) WaitProgress(ctx context.Context) error {
	const acks = 5
	p := &w.progress
	goals := []struct {
		what    string
		counter *atomic.Int64
		reach   int64
	}{
		{"acknowledgements", &p.acked, p.acked.Load() + acks},
		{"acknowledgements of the FIFO group", &p.ackedInOrder, p.ackedInOrder.Load() + acks},
		{"repeated sends", &p.repeated, 1},
		{"delayed sends", &p.delayed, 1},
		{"renewed leases", &p.renewed, 1},
		{"redeliveries", &p.redelivered, 1},
		{"changes of the invisible time", &p.changed, 1},
		{"forwards to the dead-letter topic", &p.forwarded, 1},
		{"stale receipts", &p.stale, 1},
	}
	return rig.Until(ctx, func(context.Context) error {
		for _, g := range goals {
			if g.counter.Load() < g.reach {
				return fmt.Errorf("the lease workload is stuck at %d %s", g.counter.Load(), g.what)
			}
		}
		return nil
	})
}
