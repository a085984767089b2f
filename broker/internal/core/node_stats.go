package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/schedule"
)

// NodeStatsReply has figures about one node.
type NodeStatsReply struct {
	Leads            bool
	DiskPercent      int
	Disk             schedule.Disk // of the voter that has the least room
	LogStart, LogEnd int64
	OldestStored     time.Time // zero if nothing is
	In, Out          Throughput

	WaterMarks []metrics.WaterMark
	IndexLag   uint64

	Levels        []LevelOffsets // those that have been used
	PendingTimers int64
}

// Throughput counts messages. A follower's rates are zero, so that those of all nodes add up.
type Throughput struct {
	YesterdayMorning, TodayMorning, Now int64
	PerSecond                           [len(rateSpans)]float64 // over 10 s, a minute and ten minutes
}

var rateSpans = [...]time.Duration{10 * time.Second, time.Minute, longestSpan}

// LevelOffsets are a level's delay offset, and the end of its queue.
type LevelOffsets struct {
	Level     int
	Next, End int64
}

// NodeStats describes the node that is asked.
var NodeStats = LocalOperation[None, NodeStatsReply]{monitors[None], (*Node).stats}

func (n *Node) stats(*auth.User, None) (NodeStatsReply, error) {
	traffic, trafficErr := n.state.View().Traffic()
	oldest, err := n.state.View().OldestStored()
	stats := NodeStatsReply{
		DiskPercent: n.cluster.DiskPercent(), LogStart: n.state.View().Storage().Start, LogEnd: n.state.View().Progress().LogEnd, OldestStored: oldest,
		In: throughputOf(traffic.In), Out: throughputOf(traffic.Out),
		WaterMarks: n.meter.WaterMarks(), IndexLag: n.meter.IndexLag(), PendingTimers: n.state.View().TimerBacklog().Pending,
	}
	if disks := n.cluster.Disks(); len(disks) > 0 {
		stats.Disk = slices.MinFunc(disks, func(a, b schedule.Disk) int { return cmp.Compare(a.FreeBytes, b.FreeBytes) })
	}
	if l := n.serving(); l != nil {
		stats.Leads = true
		for i, span := range rateSpans {
			stats.In.PerSecond[i], stats.Out.PerSecond[i] = l.rates.inAndOut(span)
		}
	}
	for level := 1; level <= command.MaxLevels; level++ {
		bounds, err := n.state.View().Bounds(command.LevelQueue(level))
		if err != nil {
			return stats, err
		}
		if bounds.Max > 0 {
			stats.Levels = append(stats.Levels, LevelOffsets{level, bounds.Min, bounds.Max})
		}
	}
	return stats, cmp.Or(trafficErr, err)
}

func throughputOf(t command.Total) Throughput {
	return Throughput{YesterdayMorning: t.YesterdayMorning, TodayMorning: t.TodayMorning, Now: t.Now}
}
