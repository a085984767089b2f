package raftnode

import (
	"strings"
	"sync/atomic"
	"time"
)

// Stats is what monitoring wants to know of a replica.
type Stats struct {
	State string // leader, candidate, follower or shutdown
	Term  uint64

	LastIndex    uint64 // in the log
	CommitIndex  uint64 // as far as this node knows
	AppliedIndex uint64

	Snapshots    int64         // taken since the node started
	LastSnapshot time.Duration // how long the last of them took

	// Since the node started:
	SnapshotSentBytes int64 // to followers
	ScrubbedBytes     int64
	RepairedRecords   int64

	// ScrubbedAsOf is when the scrub's last whole pass began, or else the Unix epoch.
	ScrubbedAsOf time.Time

	Damaged   bool // the node knows of damage that it has not repaired
	Refilling bool // it has given up its data, and does not vote yet
}

type counts struct {
	snapshots, lastSnapshotNanos, snapshotSentBytes    atomic.Int64
	scrubbedBytes, scrubbedAsOfMillis, repairedRecords atomic.Int64
}

// Stats returns the replica's present figures.
func (n *Node) Stats() Stats {
	return Stats{
		State: strings.ToLower(n.raft.State().String()), Term: n.raft.CurrentTerm(),
		AppliedIndex: n.state.View().Progress().AppliedIndex, CommitIndex: n.raft.CommitIndex(), LastIndex: n.raft.LastIndex(),
		Snapshots: n.counts.snapshots.Load(), LastSnapshot: time.Duration(n.counts.lastSnapshotNanos.Load()),
		SnapshotSentBytes: n.counts.snapshotSentBytes.Load(), RepairedRecords: n.counts.repairedRecords.Load(),
		ScrubbedBytes: n.counts.scrubbedBytes.Load(), ScrubbedAsOf: time.UnixMilli(n.counts.scrubbedAsOfMillis.Load()),
		Damaged: n.damagedFile.get() != nil || n.damagedRecord.get() != nil, Refilling: n.refilling.Load(),
	}
}
