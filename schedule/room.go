package schedule

import (
	"math"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

// Disk is a voter's disk, as it last reported.
type Disk struct {
	UsedBytes, FreeBytes int64
	ReserveBytes         int64 // sends are refused below this and the pending bytes

	// CanFree is the voter's [fsm.View.CanFree], no earlier than at AppliedIndex.
	CanFree      bool
	AppliedIndex uint64
}

const (
	// lookAhead is how many intervals' growth is allowed for, while segments are
	// removed and the replicas give their files back.
	lookAhead = 3

	// urgentPercent is how much a segment may keep and still be compacted for room.
	urgentPercent = 90
)

// copyBudget returns how much compaction may add to the log before a file goes.
func (s scheduler) copyBudget() int64 {
	budget, pending := int64(math.MaxInt64), s.state.View().Progress().PendingBytes
	for _, disk := range s.leader.Disks() {
		budget = min(budget, disk.FreeBytes-pending-disk.ReserveBytes/2)
	}
	return budget
}

// roomMaker removes messages before their time, when a disk needs that.
type roomMaker struct {
	*retentionJob
	growth    int64  // of the log, in the last interval
	changedAt uint64 // the index at which it last removed anything
}

func (m *roomMaker) makeRoom() error {
	r, err := m.state.View().Retention()
	if err != nil {
		return err
	}
	pressure, bytes := m.need(r)
	if pressure == command.NoPressure {
		return nil
	}
	before := m.state.View().Progress()
	err = m.free(r, pressure, bytes)
	if after := m.state.View().Progress(); after.Droppable || after.LogStart != before.LogStart {
		m.changedAt = after.AppliedIndex
		m.Logger.Info("swept the commit log before its time, to make room on a disk",
			zap.Int64("bytesWanted", bytes), zap.Bool("unreadToo", pressure == command.RemoveUnread))
	}
	return err
}

// need returns what may go, and how many bytes should. It goes by what removing
// can really free: it waits for a disk whose files are still linked, and removes
// nothing for one that all of the log would not relieve.
func (m *roomMaker) need(r fsm.Retention) (command.Pressure, int64) {
	pending := m.state.View().Progress().PendingBytes
	// To empty a segment, what it keeps has to be copied first.
	margin := r.SegmentBytes + lookAhead*m.growth
	var excess, short int64
	for _, disk := range m.leader.Disks() {
		if !disk.CanFree || disk.AppliedIndex < m.changedAt {
			continue
		}
		if r.ForcePercent > 0 {
			excess = max(excess, disk.UsedBytes-(disk.UsedBytes+disk.FreeBytes)*int64(r.ForcePercent)/100)
		}
		if lacking := pending + disk.ReserveBytes - disk.FreeBytes; lacking < r.StoredBytes-pending {
			short = max(short, lacking+margin)
		}
	}
	switch {
	case excess > 0:
		return command.RemoveUnread, excess
	case short > 0:
		return command.RemoveConsumed, short
	}
	return command.NoPressure, 0
}

// free goes through the segments, oldest first, until so many bytes can go.
func (m *roomMaker) free(r fsm.Retention, pressure command.Pressure, bytes int64) (err error) {
	target, budget := r.StoredBytes-bytes, m.copyBudget()
	segments := slices.Concat(r.Swept, r.Unswept)
	if pressure == command.RemoveConsumed && len(r.Swept) > 0 {
		segments = segments[len(r.Swept)-1:] // most of what these keep is unread, so one look at them all will do
	}
	for _, segment := range segments {
		if storedAfterCompaction(r, budget) <= target {
			break
		}
		scope := command.Scope{Pressure: pressure, Until: segment.End}
		if segment.End > m.state.View().Progress().LogStart {
			if err := m.repeat(&command.Sweep{Scope: scope, Quota: defaultQuota}); err != nil {
				return err
			}
		}
		if err := m.expire(m.expirable(m.state.View().ExpiringTopics(), scope, m.leader.Now()), scope); err != nil {
			return err
		}
		if r, err = m.state.View().Retention(); err != nil {
			return err
		}
	}
	return m.compact(compactable(r.Swept, urgentPercent, budget))
}

func storedAfterCompaction(r fsm.Retention, budget int64) int64 {
	stored := r.StoredBytes
	for _, segment := range compactable(r.Swept, urgentPercent, budget) {
		stored -= segment.Size() - segment.KeptBytes
	}
	return stored
}
