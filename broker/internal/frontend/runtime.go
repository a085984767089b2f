package frontend

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/remoting"
)

var bootTime = time.Now()

// runtimeTable is what "mqadmin brokerStatus" prints, and "clusterList" picks from.
type runtimeTable map[string]string

func (t runtimeTable) number(name string, n int64) { t[name] = strconv.FormatInt(n, 10) }

func (t runtimeTable) total(prefix string, total command.Total) {
	t.number(prefix+"YesterdayMorning", total.YesterdayMorning)
	t.number(prefix+"TodayMorning", total.TodayMorning)
	t.number(prefix+"TodayNow", total.Now)
}

// runtimeInfo describes this node under RocketMQ's names. It needs no leader.
func (f *Frontend) runtimeInfo() ([]byte, error) {
	state := f.cluster.Replica().State()
	traffic, err := state.View().Traffic()
	if err != nil {
		return nil, err
	}
	t := runtimeTable{
		"brokerVersionDesc":  "tminus",
		"brokerActive":       strconv.FormatBool(f.leader.Load() != nil),
		"runtime":            time.Since(bootTime).Round(time.Second).String(),
		"commitLogDiskRatio": fmt.Sprintf("%.2f", float64(f.cluster.DiskPercent())/100),

		"pageCacheLockTimeMills": "0", // there is no such lock, but clusterList has a column for it
	}
	t.number("bootTimestamp", bootTime.UnixMilli())
	t.number("commitLogMinOffset", state.View().Storage().Start)
	t.number("commitLogMaxOffset", state.View().Progress().LogEnd)
	if oldest, err := state.View().OldestStored(); err != nil {
		return nil, err
	} else if !oldest.IsZero() {
		t.number("earliestMessageTimeStamp", oldest.UnixMilli())
	}
	t.total("msgPutTotal", traffic.In)
	t.total("msgGetTotal", traffic.Out)
	f.addRates(t)
	f.addWaterMarks(t)
	if err := addDelays(t, state); err != nil {
		return nil, err
	}
	return remoting.EncodeBody(remoting.RuntimeInfo{Table: t}), nil
}

// addRates gives a follower rates of zero, so that those of all nodes add up.
func (f *Frontend) addRates(t runtimeTable) {
	var ins, outs []string
	for _, span := range []time.Duration{10 * time.Second, time.Minute, 10 * time.Minute} {
		var in, out float64
		if l := f.leader.Load(); l != nil {
			in, out = l.Rates(span)
		}
		ins, outs = append(ins, fmt.Sprintf("%.1f", in)), append(outs, fmt.Sprintf("%.1f", out))
	}
	t["putTps"] = strings.Join(ins, " ")
	t["getTransferredTps"] = strings.Join(outs, " ")
	t["getTransferedTps"] = t["getTransferredTps"] //nolint:misspell // as RocketMQ 4 spells it
}

func (f *Frontend) addWaterMarks(t runtimeTable) {
	for _, mark := range f.meter.WaterMarks() {
		t.number(mark.Kind+"ThreadPoolQueueSize", int64(mark.Waiting))
		t.number(mark.Kind+"ThreadPoolQueueHeadWaitTimeMills", mark.Oldest.Milliseconds())
	}
	t.number("indexBehindEntries", int64(f.meter.IndexLag()))
}

// addDelays gives each level that has been used its delay offset and its end.
func addDelays(t runtimeTable, state *fsm.State) error {
	for level := 1; level <= command.MaxLevels; level++ {
		bounds, err := state.View().Bounds(command.LevelQueue(level))
		if err != nil {
			return err
		}
		if bounds.Max > 0 {
			t[fmt.Sprint("scheduleMessageOffset_", level)] = fmt.Sprintf("%d,%d", bounds.Min, bounds.Max)
		}
	}
	t.number("timerCongestNum", state.View().TimerBacklog().Pending)
	return nil
}
