package raftnode

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"
)

const (
	// A follower that is sent a snapshot needs the log that follows it, or it
	// would never catch up. So much is kept for it, and for so long afterwards.
	transferTrailingBytes = 4 << 30
	transferGrace         = 10 * time.Second

	// A node that has had no snapshot for so long is not busy, and takes one for an
	// eighth of the usual bytes. So only a crash under load has much to replay.
	idleSnapshotDelay = 8 * time.Second

	// trimPause leaves the log to appends between two steps.
	trimPause = 2 * time.Millisecond
)

// compact takes a snapshot whenever enough has been written, and trims the log.
func (n *Node) compact(ctx context.Context) {
	for {
		select {
		case <-n.applier.snapshotDue:
		case <-time.After(idleSnapshotDelay):
			if n.applier.unsaved.Load() <= n.config.SnapshotBytes/8 {
				continue
			}
		case <-ctx.Done():
			return
		}
		n.snapshot()
		for ctx.Err() == nil && n.trimStep() {
			time.Sleep(trimPause)
		}
	}
}

func (n *Node) snapshot() {
	start := time.Now()
	n.applier.unsaved.Store(0)
	switch err := n.raft.Snapshot().Error(); {
	case err == nil:
		took := time.Since(start)
		n.counts.lastSnapshotNanos.Store(int64(took))
		n.counts.snapshots.Add(1)
		n.config.Logger.Info("took a snapshot", zap.Duration("took", took))
	case !errors.Is(err, raft.ErrNothingNewToSnapshot):
		n.config.Logger.Warn("could not take a snapshot; the Raft log is kept instead", zap.Error(err))
	}
}

func (n *Node) trimStep() bool {
	keep := n.config.TrailingBytes
	if n.dir.snapshots.SentWithin(transferGrace) {
		keep = max(keep, transferTrailingBytes)
	}
	trimmed, err := n.dir.log.TrimStep(n.dir.snapshots.Newest().Index, keep)
	return trimmed && err == nil // the store has reported any error
}
