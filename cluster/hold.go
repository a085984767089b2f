package cluster

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/internal/ctxtime"
)

// overdueInterval is how often the overdue messages are counted while releases are held.
const overdueInterval = time.Second

// holdWarningLoop says, on every node, that a restored cluster releases nothing.
func (n *Node) holdWarningLoop(ctx context.Context) {
	state := n.raft.State()
	for ctx.Err() == nil {
		began := time.Now()
		if !state.View().ReleasesHeld() {
			n.warnings.set(warnHold, nil)
		} else if overdue, err := state.View().Overdue(cmp.Or(n.Now(), state.View().Progress().Time)); err == nil {
			n.warnings.set(warnHold, fmt.Errorf("releases are held, because the cluster was restored from a backup; overdue messages: %s. "+
				"Cancel those that must not fire again, then run tminus resume", overdue.CountText()))
		}
		ctxtime.Sleep(ctx, max(overdueInterval, unreadIdleFactor*time.Since(began)))
	}
}
