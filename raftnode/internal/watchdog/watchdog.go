// Package watchdog notices an operation that does not end.
package watchdog

import (
	"context"
	"sync/atomic"
	"time"
)

// ticks is how many checks it takes to call an operation stuck. Counting checks,
// not time, spares a process that was paused in the middle of an operation.
const ticks = 10

// Watchdog watches operations that run one at a time.
type Watchdog struct {
	steps atomic.Uint64 // odd while an operation runs
}

// Enter marks the start of an operation.
func (d *Watchdog) Enter() { d.steps.Add(1) }

// Leave marks its end.
func (d *Watchdog) Leave() { d.steps.Add(1) }

// Watch returns true once an operation has run for limit, or false when ctx ends.
func (d *Watchdog) Watch(ctx context.Context, limit time.Duration) bool {
	ticker := time.NewTicker(limit / ticks)
	defer ticker.Stop()
	var last uint64
	for unchanged := 0; unchanged < ticks; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return false
		}
		if steps := d.steps.Load(); steps == last && steps%2 == 1 {
			unchanged++
		} else {
			last, unchanged = steps, 0
		}
	}
	return true
}
