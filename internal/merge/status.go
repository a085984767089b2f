package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/transport"
)

// AddStatus adds another Raft group's status to sum, which keeps its own ids.
func AddStatus(sum, more *transport.Status) {
	sum.Ready, sum.Limited = sum.Ready || more.Ready, sum.Limited || more.Limited
	sum.ReleasesHeld = sum.ReleasesHeld || more.ReleasesHeld
	if more.Version != 0 { // that of a group that is down is not known
		sum.Version = min(sum.Version, more.Version)
	}
	sum.Unread = append(sum.Unread, more.Unread...)
	slices.SortStableFunc(sum.Unread, func(a, b transport.Unread) int { return cmp.Compare(b.Bytes, a.Bytes) })
	sum.SweptBytes += more.SweptBytes
	sum.CommitLogBytes, sum.TrimmedBytes = sum.CommitLogBytes+more.CommitLogBytes, sum.TrimmedBytes+more.TrimmedBytes
	sum.Nodes = append(sum.Nodes, more.Nodes...)
	slices.SortStableFunc(sum.Nodes, func(a, b transport.NodeStatus) int { return strings.Compare(a.Broker, b.Broker) })
	sum.Timers = addBacklogs(sum.Timers, more.Timers)
	for _, level := range more.Levels {
		if i, found := slices.BinarySearchFunc(sum.Levels, level.Level, func(l transport.LevelStatus, n int) int { return l.Level - n }); found {
			sum.Levels[i].Backlog = addBacklogs(sum.Levels[i].Backlog, level.Backlog)
		} else {
			sum.Levels = slices.Insert(sum.Levels, i, level)
		}
	}
	for _, warning := range more.Warnings {
		if !slices.Contains(sum.Warnings, warning) {
			sum.Warnings = append(sum.Warnings, more.BrokerName+": "+warning)
		}
	}
}

func addBacklogs(a, b transport.Backlog) transport.Backlog {
	return transport.Backlog{
		Pending: a.Pending + b.Pending, Delivered: a.Delivered + b.Delivered, Cancelled: a.Cancelled + b.Cancelled, NextDue: earlier(a.NextDue, b.NextDue),
	}
}
