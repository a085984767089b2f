package core

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
)

// job is something that a node does now and then.
type job struct {
	name   string
	period time.Duration
	run    func(*Node) error
	does   string
}

// jobs is the node's housekeeping. What has a deadline of its own is not swept,
// but ended by a timer: an unanswered call and a silent connection in package
// remoting, and whatever concerns a message in package schedule.
var jobs = []job{
	{"silent clients", time.Second, onLeader((*leader).expireMembers),
		"Drops a member of a group after 120 s without a heartbeat, or 35 s after its node was lost."},
	{"lost holders", time.Second, onLeader((*leader).expireHolders),
		"Ends the renewal of a consumer's leases, so that they expire 60 s after its node was lost."},
	{"idle receivers", 10 * time.Second, onLeader((*leader).forgetIdleReceivers),
		"Forgets the polls of a group that has not asked for a topic for 10 s."},
	{"stale locks", 30 * time.Second, onLeader((*leader).dropStaleLocks),
		"Removes the queue locks that were not renewed for 60 s."},
	{"daily counts", time.Second, onLeader((*leader).countTraffic),
		"Replicates the count of messages out, and begins a new day at midnight."},
	{"rates", 10 * time.Second, onLeader((*leader).sampleRates),
		"Samples the messages in, out and consumed by each group, for mqadmin."},
	{"slow consumers", 3 * time.Second, onLeader((*leader).stopSlowGroups),
		"Switches off a group that is more than consumerFallbehindThreshold behind."},
	{"paused groups", time.Second, onLeader((*leader).reviewPausedGroups),
		"Stops checking the pulls of a group that is on again, or has taken up its reset."},
	{"broadcast resets", 10 * time.Second, onLeader((*leader).expireBroadcastResets),
		"Forgets a reset that a member of a broadcast has not followed within 10 minutes."},
	{"idle flows", time.Hour, onLeader((*leader).forgetIdleFlows),
		"Forgets the counts of a topic or a group that has had no message for a day."},
	{"absent producers", time.Second, onLeader((*leader).reviewAbsentProducers),
		"Warns of half messages whose producer group cannot be asked about them."},
	{"water marks", time.Second, (*Node).logWaterMarks,
		"Logs the requests that wait and how far the index is behind, unless all are zero."},
}

// onLeader makes a job of what only the leader does.
func onLeader(run func(*leader) error) func(*Node) error {
	return func(n *Node) error {
		if l := n.serving(); l != nil {
			// The end of a term fails what is under way, and the next leader takes over.
			err := run(l)
			if l.log.Context().Err() == nil {
				return err
			}
		}
		return nil
	}
}

// Run runs the periodic jobs until ctx ends, each on its own, so that none waits for another.
func (n *Node) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { n.snapshotUserChanges(ctx) })
	for _, j := range jobs {
		running.Go(func() {
			for ticks := time.Tick(j.period); ; {
				select {
				case <-ticks:
				case <-ctx.Done():
					return
				}
				if err := j.run(n); err != nil {
					n.logger.Warn("a periodic job failed", zap.String("job", j.name), zap.String("purpose", j.does), zap.Error(err))
				}
			}
		})
	}
}

// logWaterMarks goes by waits, in tenths of a second: a healthy node that is
// busy always has some requests and entries under way.
func (n *Node) logWaterMarks() error {
	var fields []zap.Field
	for _, mark := range n.meter.WaterMarks() {
		if mark.Oldest >= 100*time.Millisecond {
			fields = append(fields, zap.Dict(mark.Kind, zap.Int("waiting", mark.Waiting), zap.Duration("oldest", mark.Oldest)))
		}
	}
	if behind := n.meter.IndexLag(); behind > entriesInFlight {
		fields = append(fields, zap.Uint64("indexBehindEntries", behind))
	}
	if len(fields) > 0 {
		n.logger.Info("water marks", fields...)
	}
	return nil
}

// entriesInFlight is how many entries a replica that keeps up may be applying.
const entriesInFlight = 1
