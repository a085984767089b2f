package trial

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/jepsen/internal/leaseload"
	"github.com/tminusmq/tminus/jepsen/internal/nemesis"
	"github.com/tminusmq/tminus/jepsen/internal/workload"
)

// RunTwoGroups is [Run] for a cluster of two Raft groups, which returns the
// history of each. Each round strikes one group and then the other, with both
// under load. The nodes are on loopback, so no round may need a sandbox.
func RunTwoGroups(ctx context.Context, plan Plan) (histories [2]*history.History, err error) {
	levels, recorder := workload.LevelsFor(plan.Duration), history.NewRecorder(plan.Seed, plan.Nodes, retention)
	pool := &workload.Pool{Recorders: map[string]*history.Recorder{"broker-a": recorder, "broker-b": recorder.Fork()}}
	var stages [2]*nemesis.Stage
	var loads [2]clients
	var sites [2]*site

	layOut := rig.New
	for i, name := range []string{"broker-a", "broker-b"} {
		own := plan
		own.Dir, own.onLoopback = filepath.Join(plan.Dir, name), true
		sites[i], err = newSite(own, levels, layOut)
		defer func() { err = errors.Join(err, sites[i].close()) }()
		if err != nil {
			return histories, err
		}
		stages[i] = &nemesis.Stage{Cluster: sites[i].cluster, Machines: sites[i].machines, Recorder: pool.Recorders[name]}
		if err := stages[i].Cluster.Start(ctx); err != nil {
			return histories, err
		}
		layOut = func(options rig.Options) (*rig.Cluster, error) { return sites[0].cluster.NewGroup("broker-b", options) }
	}
	leases, err := leaseload.Start(ctx, recorder, stages[0].Cluster, stages[1].Cluster)
	if err != nil {
		return histories, err
	}
	defer leases.Stop()
	for i, stage := range stages {
		loads[i].leases = leases
		loads[i].remoting, err = workload.Start(ctx, stage.Cluster, stage.Recorder, workload.Config{
			Levels: levels, Racers: cmp.Or(plan.Racers, 1), Log: slog.New(slog.NewTextHandler(sites[i].clientLog, nil)), Pool: pool,
		})
		if err != nil {
			return histories, err
		}
		defer loads[i].remoting.Stop()
	}

	failure := errors.Join(loads[0].waitProgress(ctx), loads[1].waitProgress(ctx))
	for round := range plan.Rounds {
		one := plan
		one.Rounds = slices.Values([]nemesis.Round{round})
		for i := 0; i < len(stages) && failure == nil; i++ {
			failure = play(ctx, one, stages[i], loads[i])
		}
		if failure != nil || plan.Duration > 0 && recorder.Now() >= plan.Duration {
			break
		}
	}
	loads[0].stopProducers()
	loads[1].stopProducers()
	for i, stage := range stages {
		conclude(ctx, stage, loads[i], failure)
	}
	loads[0].stop()
	loads[1].stop()
	return [2]*history.History{stages[0].Recorder.History(), stages[1].Recorder.History()}, nil
}
