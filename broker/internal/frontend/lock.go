package frontend

import (
	"cmp"
	"context"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
)

// prepareLock comes before a leader serves. It waits to know whether the cluster is
// locked, and records a lock that so far rests on this node's flags, which the
// next leader or the next start may lack.
func (f *Frontend) prepareLock(term *raftnode.Term) error {
	for {
		if _, err := f.guard.AwaitOpen(term.Context()); err == nil {
			break
		}
		if err := term.Context().Err(); err != nil {
			return err
		}
		f.logger.Warn("not serving until a node of another broker name in --join has said whether the cluster has users")
	}
	stored, err := f.cluster.Replica().State().View().Access()
	switch {
	case err != nil:
		return err
	case !stored.Locked && f.guard.AlwaysLocked():
		result, err := term.Apply(&command.SetLocked{Locked: true})
		return cmp.Or(err, result.Err)
	case stored.Locked && !stored.HasUsers && !f.guard.HasOwnAdmin():
		f.logger.Warn("the cluster is locked and has no users, so it serves nobody; start its nodes with --admin-secret-file")
	}
	return nil
}

// snapshotUserChanges puts each change of the users or the lock in a snapshot. After a crash,
// a node would otherwise be open, or know old secrets, until it heard from a leader.
func (f *Frontend) snapshotUserChanges(ctx context.Context) {
	replica := f.cluster.Replica()
	for wasLocked := false; ctx.Err() == nil; {
		changed := replica.State().WatchUsers()
		stored, _ := replica.State().View().Access() // after an error, the state has ended the process
		if wasLocked || stored.Locked {
			replica.SnapshotSoon()
		}
		wasLocked = stored.Locked
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
