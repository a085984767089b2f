// Package trial is one run from start to verdict: it builds a cluster, loads
// it, plays a schedule of faults, lets it settle and has the history checked.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"syscall"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/check"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/jepsen/internal/leaseload"
	"github.com/tminusmq/tminus/jepsen/internal/nemesis"
	"github.com/tminusmq/tminus/jepsen/internal/workload"
)

// Plan describes a trial.
type Plan struct {
	Binary string   // built with variant.Skewable, if a clock is to be stepped
	Env    []string // for the nodes
	Dir    string   // takes the nodes' logs and data
	Nodes  int
	Seed   uint64
	Rounds iter.Seq[nemesis.Round]

	// Duration, unless it is 0, is the time after which no round begins.
	Duration time.Duration

	// Enough, unless it is nil, ends the rounds when it is satisfied.
	Enough func(*history.History) bool

	// Racers is how many messages are being cancelled and moved at a time, by default 2.
	Racers int

	// Conf is added to broker.conf, and overrides what the trial sets.
	Conf string

	Logf func(format string, args ...any) // is told of progress

	onLoopback bool // even where there is a sandbox
}

// Run carries out the plan. Whatever the cluster does wrong ends up in the
// history; an error means that the trial could not be set up.
func Run(ctx context.Context, plan Plan) (_ *history.History, err error) {
	levels := workload.LevelsFor(plan.Duration)
	site, err := newSite(plan, levels, rig.New)
	defer func() { err = errors.Join(err, site.close()) }()
	if err != nil {
		return nil, err
	}
	cluster, recorder := site.cluster, history.NewRecorder(plan.Seed, plan.Nodes, retention)
	if err := cluster.Start(ctx); err != nil {
		return nil, err
	}
	var load clients
	load.remoting, err = workload.Start(ctx, cluster, recorder, workload.Config{
		Levels: levels, Racers: cmp.Or(plan.Racers, 2), Log: slog.New(slog.NewTextHandler(site.clientLog, nil)),
	})
	if err != nil {
		return nil, err
	}
	defer load.remoting.Stop()
	if load.leases, err = leaseload.Start(ctx, recorder, cluster); err != nil {
		return nil, err
	}
	defer load.leases.Stop()
	if err := errors.Join(site.sync(), load.waitProgress(ctx)); err != nil {
		return nil, err
	}

	stage := &nemesis.Stage{Cluster: cluster, Machines: site.machines, Recorder: recorder}
	failure := play(ctx, plan, stage, load)
	load.stopProducers()
	conclude(ctx, stage, load, failure)
	load.stop()
	return recorder.History(), nil
}

// conclude records the final state of a cluster whose producers have stopped, or why there is none.
func conclude(ctx context.Context, stage *nemesis.Stage, load clients, failure error) {
	cluster, recorder := stage.Cluster, stage.Recorder
	recorder.Update(func(h *history.History) { h.End = recorder.Now() })
	if failure == nil {
		failure = settle(ctx, cluster, load, recorder)
	}
	if failure != nil {
		recorder.Incident(failure)
		dumpStacks(ctx, cluster)
	}
	for _, n := range cluster.Nodes {
		if crash := n.Crash(); crash != nil {
			recorder.Incident(crash)
		}
	}
}

func play(ctx context.Context, plan Plan, stage *nemesis.Stage, load clients) error {
	end := cmp.Or(plan.Duration, time.Duration(1<<62))
	for round := range plan.Rounds {
		if stage.Recorder.Now() >= end || plan.Enough != nil && plan.Enough(stage.Recorder.History()) {
			break
		}
		plan.Logf("%6.1fs %s  %s", stage.Recorder.Now().Seconds(), time.Now().Format(time.TimeOnly), round)
		if err := stage.Play(ctx, round); err != nil {
			return err
		}
		if err := load.waitProgress(ctx); err != nil {
			return fmt.Errorf("after %s: %w", round, err)
		}
	}
	return nil
}

// dumpStacks ends the nodes so that their logs show where each goroutine was.
func dumpStacks(ctx context.Context, cluster *rig.Cluster) {
	for _, n := range cluster.Running() {
		if n.Signal(syscall.SIGQUIT) == nil {
			_ = n.Wait(ctx) // it ends with an error, as told
		}
	}
}

// settle records the final state once all that is due has been delivered, and
// gives the consumer groups time to finish.
func settle(ctx context.Context, cluster *rig.Cluster, load clients, recorder *history.Recorder) error {
	if err := load.remoting.WakeSleepers(ctx); err != nil {
		return err
	}
	if err := rig.Until(ctx, load.remoting.SettleScheduler); err != nil {
		return fmt.Errorf("the schedules and paced messages did not settle: %w", err)
	}
	err := rig.Until(ctx, func(ctx context.Context) error {
		final, err := observe(ctx, cluster, load.remoting)
		if err != nil {
			return err
		}
		finalLeases, err := load.leases.ReadFinal(ctx)
		if err != nil {
			return err
		}
		recorder.Update(func(h *history.History) { h.Final, h.Leases.Final = final, finalLeases })
		if isBehind(recorder.History()) {
			return errors.New("a consumer group has not finished")
		}
		return nil
	})
	if recorder.History().Final == nil {
		return fmt.Errorf("the cluster did not settle: %w", err)
	}
	return nil // the checkers will say what is unconsumed
}

// isBehind reports whether a run that could still pass has messages left to consume.
// Any other verdict on the leases is premature while calls with receipts are under way.
func isBehind(h *history.History) bool {
	if failed := check.Remoting(h).Failed(); len(failed) > 0 {
		return slices.Equal(failed, []check.Name{check.Unconsumed})
	}
	return slices.Contains(check.Leases(h).Failed(), check.Unfinished)
}

// observe reads the cluster's state, and fails if it was not at rest meanwhile.
func observe(ctx context.Context, cluster *rig.Cluster, load *workload.Workload) (*history.Final, error) {
	before, err := cluster.WaitConverged(ctx)
	if err != nil {
		return nil, err
	}
	final := &history.Final{Replicas: make(map[string]rig.Fingerprint)}
	if final.Levels, err = workload.Account(before[0]); err != nil {
		return nil, err
	}
	if final.Queues, err = load.ReadTopic(ctx); err != nil {
		return nil, err
	}
	for _, n := range cluster.Running() {
		if final.Replicas[n.Name], err = n.FingerprintFrom(before[0].SweptBytes); err != nil {
			return nil, err
		}
	}
	after, err := cluster.WaitConverged(ctx)
	if err == nil && after[0].CommitLogBytes != before[0].CommitLogBytes {
		err = errors.New("the commit log is still growing")
	}
	return final, err
}
