package schedule

import (
	"context"
	"time"
)

// bulkQuota is small, since timers wait behind each step, and a change costs more than a release.
var bulkQuota = quotaOf(minBatchMessages / 4)

// runBulkChanges gives the bulk changes a step each in turn, with one under way at most.
func (s scheduler) runBulkChanges(ctx context.Context) {
	for ctx.Err() == nil {
		changed := s.state.WatchBulkChanges()
		steps, err := s.state.View().BulkSteps(bulkQuota)
		if err != nil {
			return
		}
		if len(steps) == 0 {
			s.sleep(ctx, time.Time{}, changed)
		}
		for _, step := range steps {
			if _, err := s.leader.Apply(step); err != nil {
				return
			}
		}
	}
}
