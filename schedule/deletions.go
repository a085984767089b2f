package schedule

import (
	"context"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
)

// runDeletions finishes deleting topics, a batch at a time.
func (s scheduler) runDeletions(ctx context.Context) {
	for ctx.Err() == nil {
		changed := s.state.WatchMetadata()
		names := s.state.View().DeletingTopics()
		if len(names) == 0 {
			s.sleep(ctx, time.Time{}, changed)
		}
		for _, name := range names {
			if _, err := s.leader.Apply(&command.DeleteTopic{Name: name, Quota: defaultQuota, Resume: true}); err != nil {
				return
			}
		}
	}
}
