package schedule

import (
	"context"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
)

// lastAttemptInterval is how closely a dead letter follows the end of its last attempt.
const lastAttemptInterval = 250 * time.Millisecond

// runLastAttempts makes dead letters of the leased messages that are out of attempts,
// whether or not their group still polls.
func (s scheduler) runLastAttempts(ctx context.Context) {
	for from := int64(0); ctx.Err() == nil; {
		due, next, err := s.state.View().LastAttemptsDue(from, s.leader.Now())
		if err != nil {
			return
		}
		from = next
		if !due {
			s.sleep(ctx, s.leader.Now().Add(lastAttemptInterval), nil)
		} else if _, err := s.leader.Apply(&command.ExpireLastAttempts{From: from, Quota: defaultQuota}); err != nil {
			return
		}
	}
}
