package remoting

import (
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tminusmq/tminus/broker/internal/core"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

var bootTime = time.Now()

// unmeasured are about parts of RocketMQ that tminus lacks. The exporter drops a node's whole table if one is missing.
var unmeasured = []string{
	"pageCacheLockTimeMills", "remainHowManyDataToFlush", "remainTransientStoreBufferNumbs", "dispatchMaxBuffer", "dispatchBehindBytes",
	"getMessageEntireTimeMax", "putMessageEntireTimeMax", "startAcceptSendRequestTimeStamp",
	"sendThreadPoolQueueCapacity", "pullThreadPoolQueueCapacity", "queryThreadPoolQueueCapacity",
}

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
	diskRatio := fmt.Sprintf("%.2f", float64(stats.DiskPercent)/100)
	t := runtimeTable{
		"brokerVersionDesc": "tminus",
		"brokerActive":      strconv.FormatBool(stats.Leads),
		"runtime":           time.Since(bootTime).Round(time.Second).String(),

		"commitLogDiskRatio":    diskRatio,
		"consumeQueueDiskRatio": diskRatio,
		"commitLogDirCapacity": fmt.Sprintf("Total : %.1f GiB, Free : %.1f GiB.",
			float64(stats.Disk.UsedBytes+stats.Disk.FreeBytes)/humanize.GiByte, float64(stats.Disk.FreeBytes)/humanize.GiByte),

		"putMessageDistributeTime": "null",
		"getMissTps":               "0.0 0.0 0.0",
	}
	for _, name := range unmeasured {
		t[name] = "0"
	}
	t.number("brokerVersion", wire.ProtocolVersion)
	t.number("putMessageTimesTotal", stats.In.Now)
	t.number("putMessageSizeTotal", stats.LogEnd)
	t.number("putMessageAverageSize", stats.LogEnd/max(stats.In.Now, 1))
	t.number("bootTimestamp", bootTime.UnixMilli())
	t.number("commitLogMinOffset", stats.LogStart)
	t.number("commitLogMaxOffset", stats.LogEnd)
	t.number("earliestMessageTimeStamp", -1)
	if !stats.OldestStored.IsZero() {
		t.number("earliestMessageTimeStamp", stats.OldestStored.UnixMilli())
	}
	t.throughput("msgPutTotal", "putTps", stats.In)
	t.throughput("msgGetTotal", "getTransferredTps", stats.Out)
	for _, name := range []string{"getTransferedTps", "getFoundTps", "getTotalTps"} { //nolint:misspell // as RocketMQ 4 spells it
		t[name] = t["getTransferredTps"]
	}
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
