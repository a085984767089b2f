package core

import (
	"context"

	"github.com/tminusmq/tminus/fsm/command"
)

// prepareLock comes before a leader serves. It waits to know whether the cluster is
// locked, and records a lock that so far rests on this node's flags, which the
// next leader or the next start may lack.
func (n *Node) prepareLock(log Log) error {
	for {
		if _, err := n.guard.AwaitOpen(log.Context()); err == nil {
			break
		}
		if err := log.Context().Err(); err != nil {
			return err
		}
		n.logger.Warn("not serving until a node of another broker name in --join has said whether the cluster has users")
	}
	stored, err := n.state.View().Access()
	switch {
	case err != nil:
		return err
	case !stored.Locked && n.guard.AlwaysLocked():
		_, err := log.Apply(&command.SetLocked{Locked: true})
		return err
	case stored.Locked && !stored.HasUsers && !n.guard.HasOwnAdmin():
		n.logger.Warn("the cluster is locked and has no users, so it serves nobody; start its nodes with --admin-secret-file")
	}
	return nil
}

// snapshotUserChanges puts each change of the users or the lock in a snapshot. After a crash,
// a node would otherwise be open, or know old secrets, until it heard from a leader.
func (n *Node) snapshotUserChanges(ctx context.Context) {
	for wasLocked := false; ctx.Err() == nil; {
		changed := n.state.WatchUsers()
		stored, _ := n.state.View().Access() // after an error, the state has ended the process
		if wasLocked || stored.Locked {
			n.cluster.SnapshotSoon()
		}
		wasLocked = stored.Locked
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
