package remoting

import (
	"fmt"
	"strconv"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

var bootTime = time.Now()

// runtimeTable is what "mqadmin brokerStatus" prints, and "clusterList" picks from.
type runtimeTable map[string]string

func (t runtimeTable) number(name string, n int64) { t[name] = strconv.FormatInt(n, 10) }

func (t runtimeTable) throughput(totalPrefix, rateName string, counts core.Throughput) {
	t.number(totalPrefix+"YesterdayMorning", counts.YesterdayMorning)
	t.number(totalPrefix+"TodayMorning", counts.TodayMorning)
	t.number(totalPrefix+"TodayNow", counts.Now)
	t[rateName] = fmt.Sprintf("%.1f %.1f %.1f", counts.PerSecond[0], counts.PerSecond[1], counts.PerSecond[2])
}

// asRuntimeInfo describes a node under RocketMQ's names.
func asRuntimeInfo(r *request, stats core.NodeStatsReply) {
	t := runtimeTable{
		"brokerVersionDesc":  "tminus",
		"brokerActive":       strconv.FormatBool(stats.Leads),
		"runtime":            time.Since(bootTime).Round(time.Second).String(),
		"commitLogDiskRatio": fmt.Sprintf("%.2f", float64(stats.DiskPercent)/100),

		"pageCacheLockTimeMills": "0", // there is no such lock, but clusterList has a column for it
	}
	t.number("bootTimestamp", bootTime.UnixMilli())
	t.number("commitLogMinOffset", stats.LogStart)
	t.number("commitLogMaxOffset", stats.LogEnd)
	if !stats.OldestStored.IsZero() {
		t.number("earliestMessageTimeStamp", stats.OldestStored.UnixMilli())
	}
	t.throughput("msgPutTotal", "putTps", stats.In)
	t.throughput("msgGetTotal", "getTransferredTps", stats.Out)
	t["getTransferedTps"] = t["getTransferredTps"] //nolint:misspell // as RocketMQ 4 spells it
	for _, mark := range stats.WaterMarks {
		t.number(mark.Kind+"ThreadPoolQueueSize", int64(mark.Waiting))
		t.number(mark.Kind+"ThreadPoolQueueHeadWaitTimeMills", mark.Oldest.Milliseconds())
	}
	t.number("indexBehindEntries", int64(stats.IndexLag))
	for _, level := range stats.Levels {
		t[fmt.Sprint("scheduleMessageOffset_", level.Level)] = fmt.Sprintf("%d,%d", level.Next, level.End)
	}
	t.number("timerCongestNum", stats.PendingTimers)
	asJSON(r, wire.RuntimeInfo{Table: t})
}
