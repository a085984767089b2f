package raftnode

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/durable"
	"github.com/tminusmq/tminus/raftnode/internal/logstore"
)

// refilledPollInterval is how often a node that is being refilled looks whether it votes.
const refilledPollInterval = 250 * time.Millisecond

// setAside turns the directory into that of a new, empty node, and keeps what it
// held as a data directory of its own in asideDir. It may be cut short anywhere
// and repeated, as long as the fault stays recorded.
func (d *dataDir) setAside(clusterID string) error {
	if d.has(snapshotsDir) || d.has(stateDir) || d.has(asideDraftDir) || !d.has(asideDir) {
		if err := d.moveAside(); err != nil {
			return err
		}
	}
	// With the cluster's id the node cannot bootstrap another, whatever its --join says.
	if err := logstore.Create(d.join(logFile), logstore.Identity{NodeID: newID(), ClusterID: clusterID}); err != nil {
		return err
	}
	return d.writeFormat()
}

func (d *dataDir) moveAside() error {
	if err := errors.Join(os.RemoveAll(d.join(asideDir)), durable.MkdirAll(d.join(asideDraftDir))); err != nil {
		return err
	}
	names := slices.Concat([]string{formatFile}, logstore.Names(logFile), []string{snapshotsDir})
	if err := moveExisting(d.path, d.join(asideDraftDir), names); err != nil {
		return err
	}
	if err := os.RemoveAll(d.join(stateDir)); err != nil {
		return err
	}
	return durable.Rename(d.join(asideDraftDir), d.join(asideDir))
}

// hasRoomForRefill reports whether the disk takes as much again as was set aside,
// and half of that on top for what is written meanwhile.
func (d *dataDir) hasRoomForRefill() (bool, error) {
	var keptBytes int64
	err := filepath.WalkDir(d.join(asideDir), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			keptBytes += info.Size()
		}
		return err
	})
	if err != nil {
		return false, err
	}
	disk, err := vfs.Default.GetDiskUsage(d.path)
	return int64(disk.AvailBytes) > keptBytes+keptBytes/2, err
}

// finishRefill removes what was set aside once this node votes, and so has caught up.
func (n *Node) finishRefill(ctx context.Context) {
	if !n.refilling.Load() {
		return
	}
	defer n.refilling.Store(false)
	for !slices.ContainsFunc(n.Members(), func(m Member) bool { return m.ID == n.ID() && m.Voter }) {
		if !ctxtime.Sleep(ctx, refilledPollInterval) {
			return
		}
	}
	n.config.Logger.Info("this node has been refilled, and votes again")
	if err := os.RemoveAll(n.dir.join(asideDir)); err != nil {
		n.config.Logger.Warn("could not remove the data that was set aside", zap.Error(err))
	}
}
