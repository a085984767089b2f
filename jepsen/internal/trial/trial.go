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
	load, err := workload.Start(ctx, cluster, recorder, workload.Config{
		Levels: levels, Racers: cmp.Or(plan.Racers, 2), Log: slog.New(slog.NewTextHandler(site.clientLog, nil)),
	})
	if err != nil {
		return nil, err
	}
	defer load.Stop()
	if err := errors.Join(site.sync(), load.WaitProgress(ctx)); err != nil {
		return nil, err
	}

	stage := &nemesis.Stage{Cluster: cluster, Machines: site.machines, Recorder: recorder}
	failure := play(ctx, plan, stage, load)
	load.StopProducers()
	conclude(ctx, stage, load, failure)
	load.Stop()
	return recorder.History(), nil
}

// conclude records the final state of a cluster whose producers have stopped, or why there is none.
func conclude(ctx context.Context, stage *nemesis.Stage, load *workload.Workload, failure error) {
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

func play(ctx context.Context, plan Plan, stage *nemesis.Stage, load *workload.Workload) error {
	end := cmp.Or(plan.Duration, time.Duration(1<<62))
	for round := range plan.Rounds {
		if stage.Recorder.Now() >= end || plan.Enough != nil && plan.Enough(stage.Recorder.History()) {
			break
		}
		plan.Logf("%6.1fs %s  %s", stage.Recorder.Now().Seconds(), time.Now().Format(time.TimeOnly), round)
		if err := stage.Play(ctx, round); err != nil {
			return err
		}
		if err := load.WaitProgress(ctx); err != nil {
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
// gives the consumer group time to finish.
func settle(ctx context.Context, cluster *rig.Cluster, load *workload.Workload, recorder *history.Recorder) error {
	if err := load.WakeSleepers(ctx); err != nil {
		return err
	}
	err := rig.Until(ctx, func(ctx context.Context) error {
		final, err := observe(ctx, cluster, load)
		if err != nil {
			return err
		}
		recorder.Update(func(h *history.History) { h.Final = final })
		if slices.Equal(check.All(recorder.History()).Failed(), []check.Name{check.Unconsumed}) {
			return errors.New("the consumer group has not finished")
		}
		return nil
	})
	if recorder.History().Final == nil {
		return fmt.Errorf("the cluster did not settle: %w", err)
	}
	return nil // the checkers will say what is unconsumed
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
