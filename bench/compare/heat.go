package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tminusmq/tminus/bench/compare/internal/host"
	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/load"
)

// maxFreeze is the longest burst of levels for a cluster that is then frozen for
// as long. It must end before the followers miss their leader.
const maxFreeze = 2 * time.Second

// heat is systems that are up together, and take turns at each workload. So a drift in
// the machine reaches all of them, and their figures of one round can be paired.
type heat struct {
	*comparison
	systems []system.System // tminus is the first
	rounds  int

	// isMain says that tminus's own figures come from this heat. In the others
	// it runs only what gives a ratio.
	isMain   bool
	entrants []*entrant
}

type entrant struct {
	system.System
	cluster *system.Cluster
	runner  load.Runner
	record  record.System
}

func (h *heat) run(ctx context.Context, dir string, setting record.Setting) (err error) {
	disk, err := host.MeasureDisk(dir)
	if err != nil {
		return err
	}
	defer func() {
		for _, e := range h.entrants {
			err = errors.Join(err, e.cluster.Stop())
		}
	}()
	for _, sys := range h.systems {
		if err := h.start(ctx, sys, filepath.Join(dir, string(sys.Name)), record.System{Setting: setting, Disk: disk, Duration: h.plan.Duration}); err != nil {
			return err
		}
	}
	for round := range h.rounds {
		if h.runRound(ctx, round); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return h.save()
}

func (h *heat) start(ctx context.Context, sys system.System, dir string, r record.System) error {
	h.logf("%s: starting", sys.Name)
	if err := os.Mkdir(dir, 0o750); err != nil {
		return err
	}
	cluster, err := sys.Start(ctx, h.tools, dir)
	if err != nil {
		return err
	}
	r.Version, r.Rounds = cluster.Version, make([]record.Round, h.rounds)
	h.entrants = append(h.entrants, &entrant{sys, cluster, load.Runner{Broker: cluster.Broker}, r})
	h.warm(ctx, sys, cluster)
	return nil
}

// warm puts a system under load, and nothing that happens meanwhile counts. On
// two cores RocketMQ's send rate triples during its first minute, while the JVM compiles.
func (h *heat) warm(ctx context.Context, sys system.System, cluster *system.Cluster) {
	runner := load.Runner{Broker: cluster.Broker, Plan: h.plan}
	runner.Plan.Duration = min(h.plan.Duration, 2*time.Second)
	cycle := []load.Workload{load.Send, load.Batch, load.Send, load.BusyLateness, load.Send, load.Timers, load.Send, load.Serial}
	cycle = slices.DeleteFunc(cycle, func(w load.Workload) bool { return !sys.Runs(w) })
	end := time.Now().Add(h.warmUp)
	if sys.IsRocketMQ() {
		end = time.Now().Add(h.jvmWarmUp)
	}
	for i := 0; time.Now().Before(end) && ctx.Err() == nil; i++ {
		if _, err := runner.Run(ctx, cycle[i%len(cycle)]); err != nil {
			h.logf("%s, while warming up: %v", sys.Name, err)
		}
	}
}

func (h *heat) runRound(ctx context.Context, round int) {
	var watches []*host.Watch
	for _, e := range h.entrants {
		watches = append(watches, host.WatchMemory(e.cluster.PIDs))
	}
	turns := slices.Clone(h.entrants)
	if round%2 == 1 { // so that none always follows the same other
		slices.Reverse(turns)
	}
	for _, w := range h.workloads {
		for _, e := range turns {
			if h.takesTurn(e, w) && ctx.Err() == nil {
				h.runTurn(ctx, e, w, round)
			}
		}
	}
	for i, e := range h.entrants {
		r := &e.record.Rounds[round]
		r.Memory = watches[i].Stop(time.Now())
		if e.cluster.Leader == nil {
			continue
		}
		if leader, err := e.cluster.Leader(ctx); err != nil {
			r.Failures = append(r.Failures, "find the leader: "+err.Error())
		} else {
			r.Leader = &leader
		}
	}
}

func (h *heat) takesTurn(e *entrant, w load.Workload) bool {
	if e.Name != system.Tminus || h.isMain {
		return e.Runs(w)
	}
	return w == load.Timers || w != load.Levels && w != load.BusyLateness && h.systems[1].Runs(w)
}

func (h *heat) runTurn(ctx context.Context, e *entrant, w load.Workload, round int) {
	e.runner.Plan = h.plan
	if w == load.Levels && e.cluster.Pausable {
		e.runner.Plan.Freeze, e.runner.Plan.Duration = e.cluster.Freeze, min(h.plan.Duration, maxFreeze)
	}
	// tminus and its release get the same load, so that their lateness can be compared.
	if i := slices.IndexFunc(h.entrants, func(e *entrant) bool { return e.Name == system.Release }); i >= 0 && e.Name == system.Tminus {
		e.runner.TopRate = h.entrants[i].runner.TopRate
	}
	syscall.Sync() // so that no turn pays for writing back the one before it
	r, title := &e.record.Rounds[round], fmt.Sprintf("%s, round %d of %d", e.Name, round+1, h.rounds)
	result, err := e.runner.Run(ctx, w)
	if err == nil || errors.Is(err, load.ErrLost) {
		r.Results = append(r.Results, result)
		h.logf("%s: %s", title, result)
	}
	if err != nil {
		r.Failures = append(r.Failures, err.Error())
		h.logf("%s: %v", title, err)
	}
}

// save keeps the records, and returns what failed in them.
func (h *heat) save() (err error) {
	for _, e := range h.entrants {
		for _, round := range e.record.Rounds {
			if len(round.Failures) > 0 {
				err = errors.Join(err, fmt.Errorf("%s: %s", e.Name, strings.Join(round.Failures, "; ")))
			}
		}
		if e.Name != system.Tminus {
			e.record.Paired = h.entrants[0].record.Rounds
		} else if !h.isMain {
			continue
		}
		err = errors.Join(err, record.Save(h.out, string(e.Name), e.record))
	}
	return err
}
