package metrics

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// What a node knows of itself.
var (
	queueWaiting = gauge("tminus_queue_waiting_requests", "Requests that are under way on this node. Pulls count only while they have something to read.", "kind")
	queueOldest  = gauge("tminus_queue_oldest_wait_seconds", "How long the oldest of those requests has waited.", "kind")
	indexLag     = gauge("tminus_index_lag_entries", "Committed Raft entries that this node has not yet applied to its commit log and indexes.")

	ready    = gauge("tminus_ready", "1 if this node knows of a leader that serves.")
	draining = gauge("tminus_draining", "1 if this node is being drained.")

	raftState       = gauge("tminus_raft_state", "1 for the state that this node is in.", "state")
	raftTerm        = gauge("tminus_raft_term", "This node's Raft term, which rises with each election.")
	raftLast        = gauge("tminus_raft_last_index", "The last entry in this node's Raft log.")
	raftCommit      = gauge("tminus_raft_commit_index", "The last entry that this node knows to be committed.")
	raftApplied     = gauge("tminus_raft_applied_index", "The last entry that this node has applied.")
	snapshots       = counter("tminus_raft_snapshots_total", "Snapshots that this node has taken.")
	snapshotSeconds = gauge("tminus_raft_last_snapshot_duration_seconds", "How long the last of those snapshots took.")
	snapshotSent    = counter("tminus_raft_snapshot_sent_bytes_total", "What this node has sent of its snapshots to followers that were too far behind.")

	scrubbed     = counter("tminus_scrub_bytes_total", "What this node's scrub has read. A small record counts as 1 KiB.")
	scrubbedAsOf = gauge("tminus_scrub_last_pass_start_timestamp_seconds", "When the scrub's last whole pass through this node's data began; 0 if there has been none since the start.")
	repaired     = counter("tminus_repaired_records_total", "Damaged records that this node has replaced by a peer's copy.")
	damaged      = gauge("tminus_damaged", "1 if this node knows of data that it can neither read nor repair yet.")
	refilling    = gauge("tminus_refilling", "1 if this node has given up its data, and has yet to catch up as a new member.")

	diskFree     = gauge("tminus_disk_free_bytes", "Free space on the data directory's file system.")
	diskUsed     = gauge("tminus_disk_used_bytes", "Used space on the data directory's file system.")
	diskFull     = gauge("tminus_disk_refusing_sends", "1 if sends are refused because some voter's disk is nearly full.")
	logBytes     = gauge("tminus_commit_log_bytes", "What retention has left of the commit log.")
	pendingBytes = gauge("tminus_delay_pending_bytes", "What releasing every pending message would add to the commit log.")
)

// IndexLag returns how many committed Raft entries this node has yet to apply.
// The commit log and its indexes are written together, so neither lags the other.
func (m *Meter) IndexLag() uint64 {
	stats := m.node.Replica().Stats()
	return behind(stats.AppliedIndex, stats.CommitIndex)
}

// behind allows for two indexes not being read at the same moment.
func behind(index, target uint64) uint64 { return target - min(index, target) }

func (m *Meter) readQueues(s scrape) error {
	for _, mark := range m.WaterMarks() {
		s.put(queueWaiting, float64(mark.Waiting), mark.Kind)
		s.put(queueOldest, mark.Oldest.Seconds(), mark.Kind)
	}
	s.put(indexLag, float64(m.IndexLag()))
	return nil
}

func (m *Meter) readReplica(s scrape) error {
	s.put(ready, oneIf(m.node.Ready()))
	s.put(draining, oneIf(m.node.Draining()))

	stats := m.node.Replica().Stats()
	for _, state := range []string{"leader", "candidate", "follower"} {
		s.put(raftState, oneIf(stats.State == state), state)
	}
	s.put(raftTerm, float64(stats.Term))
	s.put(raftLast, float64(stats.LastIndex))
	s.put(raftCommit, float64(stats.CommitIndex))
	s.put(raftApplied, float64(stats.AppliedIndex))
	s.put(snapshots, float64(stats.Snapshots))
	s.put(snapshotSeconds, stats.LastSnapshot.Seconds())
	s.put(snapshotSent, float64(stats.SnapshotSentBytes))
	s.put(scrubbed, float64(stats.ScrubbedBytes))
	s.put(scrubbedAsOf, float64(stats.ScrubbedAsOf.UnixMilli())/1000)
	s.put(repaired, float64(stats.RepairedRecords))
	s.put(damaged, oneIf(stats.Damaged))
	s.put(refilling, oneIf(stats.Refilling))
	return nil
}

func (m *Meter) readDisk(s scrape) error {
	state := m.node.Replica().State()
	s.put(logBytes, float64(state.View().Storage().Bytes))
	s.put(pendingBytes, float64(state.View().Progress().PendingBytes))
	s.put(diskFull, oneIf(m.node.CheckRoom() != nil))

	disk, err := vfs.Default.GetDiskUsage(m.dataDir)
	if err != nil {
		return fmt.Errorf("measure the disk of %s: %w", m.dataDir, err)
	}
	s.put(diskFree, float64(disk.AvailBytes))
	s.put(diskUsed, float64(disk.UsedBytes))
	return nil
}
