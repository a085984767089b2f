package schedule

import (
	"context"
	"time"
)

// bulkQuota is the least that a release gets, since timers wait behind each step.
var bulkQuota = quotaOf(minBatchMessages)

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
