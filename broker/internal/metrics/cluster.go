package metrics

import (
	"time"

	"github.com/tminusmq/tminus/fsm"
)

// What every node reports of the cluster, so that it is there without a quorum.
var (
	warnings        = gauge("tminus_warnings", "Problems that this node knows of. tminus status spells them out.")
	memberReachable = gauge("tminus_raft_member_reachable", "1 if this node can reach the member.", "member", "address")
	activeVersion   = gauge("tminus_active_version", "The version under which the cluster writes its log.")
	clockStep       = gauge("tminus_clock_step_seconds", "How far most clocks have jumped ahead, while the cluster ignores that, or 0.")
	releasesHeld    = gauge("tminus_releases_held", "1 if the cluster was restored, and releases nothing until tminus resume.")
	diskRoom        = gauge("tminus_disk_room_bytes", "How much can be stored until sends are refused, on the fullest voter.")

	delayPending = gauge("tminus_delay_pending_messages", "Delayed messages that wait, as far as this node has applied the log.", "level")
	delayOverdue = gauge("tminus_delay_overdue_seconds", "How long ago the oldest pending message fell due, or 0. A wait for a pause or a rate limit does not count.", "level")
	delayOffset  = gauge("tminus_delay_offset", "A level's delay offset: the next message of its queue to be released.", "level")
)

// What only the leader reports. A restarted follower replays the log from its
// last snapshot, and Prometheus would take the step back for a counter's reset.
var (
	memberLag = gauge("tminus_raft_member_lag_entries", "Entries that the leader has applied and the member, when last asked, had not.", "member", "address")

	delayDelivered = counter("tminus_delay_delivered_total", "Delayed messages that the cluster has ever released.", "level")
	delayCancelled = counter("tminus_delay_cancelled_total", "Delayed messages that the cluster has ever cancelled.", "level")
)

func (m *Meter) readCluster(s scrape) error {
	// The time is read first, or a message released meanwhile would look overdue.
	now, leads := m.node.Now(), m.leader.Load() != nil
	status, err := m.node.Status(false)
	if err != nil {
		return err
	}
	s.put(warnings, float64(len(status.Warnings)))
	s.put(activeVersion, float64(status.Version))
	s.put(clockStep, m.node.ClockStep().Seconds())
	s.put(releasesHeld, oneIf(status.ReleasesHeld))
	if room, known := m.node.Room(); known {
		s.put(diskRoom, float64(room))
	}
	for _, member := range status.Nodes {
		s.put(memberReachable, oneIf(member.Reachable), member.ID, member.Address)
		if leads && member.Reachable {
			s.put(memberLag, float64(behind(member.AppliedIndex, status.AppliedIndex)), member.ID, member.Address)
		}
	}

	state := m.node.Replica().State()
	s.putPaces(state.View().PacedTopics(), now)
	s.putBacklog(timers, state.View().TimerBacklog(), now, leads)
	s.putSchedules(state.View(), now, leads)
	for _, level := range status.Levels {
		backlog, err := state.View().LevelBacklog(level.Level)
		if err != nil {
			return err
		}
		s.putBacklog(level.Level, backlog, now, leads)
		m.lateness.expose(level.Level)
	}
	return nil
}

func (s scrape) putBacklog(level int, backlog fsm.Backlog, now time.Time, leads bool) {
	label := levelLabel(level)
	s.put(delayPending, float64(backlog.Pending), label)
	s.put(delayOverdue, secondsSince(backlog.NextDue, now), label)
	if level != timers {
		s.put(delayOffset, float64(backlog.Offset), label)
	}
	if leads {
		s.put(delayDelivered, float64(backlog.Delivered), label)
		s.put(delayCancelled, float64(backlog.Cancelled), label)
	}
}

// secondsSince returns 0 for a time that is zero or still to come.
func secondsSince(t, now time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return max(now.Sub(t), 0).Seconds()
}
