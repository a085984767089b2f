package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/bench/compare/internal/host"
	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/internal/rocketmq"
)

// maxFreeze is the longest burst of levels for a cluster that is then frozen for
// as long. It must end before the followers miss their leader.
const maxFreeze = 2 * time.Second

// comparison measures systems in turn.
type comparison struct {
	*site
	plan      load.Plan
	workloads []load.Workload
	rounds    int

	warmUp, jvmWarmUp time.Duration
}

func newPeersCommand(s *site) *cobra.Command {
	c := &comparison{site: s, plan: load.DefaultPlan()}
	var systems, workloads []string
	cmd := &cobra.Command{
		Use:   "peers",
		Short: "Run the same workloads on each system in turn",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if c.workloads, err = load.ParseWorkloads(workloads); err != nil {
				return err
			}
			if c.rounds < 1 {
				return fmt.Errorf("--runs is %d; it must be at least 1", c.rounds)
			}
			if err := c.plan.Check(); err != nil {
				return err
			}
			chosen, err := c.prepare(cmd.Context(), systems)
			if err != nil {
				return err
			}
			for _, sys := range chosen {
				if cmd.Context().Err() == nil {
					err = errors.Join(err, c.measure(cmd.Context(), sys))
				}
			}
			_, reportErr := s.writeReport(cmd.OutOrStdout())
			return errors.Join(err, reportErr)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&systems, "systems", system.Names(), "which systems to measure")
	flags.StringSliceVar(&workloads, "workloads", []string{"send", "serial", "batch", "timers", "levels", "latency", "lateness", "busy-lateness"},
		`which workloads to run; see "tminus bench --help"`)
	flags.IntVar(&c.rounds, "runs", 3, "how often each workload runs")
	flags.DurationVar(&c.plan.Duration, "duration", c.plan.Duration, "how long each workload sends")
	flags.DurationVar(&c.warmUp, "warm-up", 5*time.Second, "how long tminus and NATS are under load before they are measured")
	flags.DurationVar(&c.jvmWarmUp, "jvm-warm-up", 90*time.Second, "the same for RocketMQ")
	return cmd
}

// prepare builds the systems and then, if one of them calls for it, goes on in a
// copy of this process that has no network but loopback.
func (s *site) prepare(ctx context.Context, names []string) (chosen []system.System, err error) {
	for _, name := range names {
		sys, err := system.Named(name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, sys)
	}
	if !rocketmq.Isolated() {
		s.logf("building %s", strings.Join(names, ", "))
		for _, sys := range chosen {
			if err := sys.Prepare(ctx, s.tools); err != nil {
				return nil, err
			}
		}
	}
	if slices.ContainsFunc(chosen, system.System.IsRocketMQ) {
		err = rocketmq.Isolate()
	}
	return chosen, err
}

// measure starts a system, warms it up, runs the rounds and keeps the record.
func (c *comparison) measure(ctx context.Context, sys system.System) error {
	return c.withDirectory(func(dir string, setting record.Setting) (err error) {
		c.logf("%s: starting", sys.Name)
		disk, err := host.MeasureDisk(dir)
		if err != nil {
			return err
		}
		cluster, err := sys.Start(ctx, c.tools, dir)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, cluster.Stop()) }()
		c.warm(ctx, sys, cluster)

		setting.Version = cluster.Version
		r := record.System{Setting: setting, Disk: disk, Duration: c.plan.Duration}
		var failures []string
		for i := range c.rounds {
			round := c.runRound(ctx, sys, cluster, fmt.Sprintf("%s, run %d of %d", sys.Name, i+1, c.rounds))
			if ctx.Err() != nil {
				return ctx.Err()
			}
			r.Rounds, failures = append(r.Rounds, round), append(failures, round.Failures...)
		}
		if len(failures) > 0 {
			err = fmt.Errorf("%s: %s", sys.Name, strings.Join(failures, "; "))
		}
		return errors.Join(err, record.Save(c.out, string(sys.Name), r))
	})
}

// warm puts a system under load, and nothing that happens meanwhile counts. On
// two cores RocketMQ's send rate triples during its first minute, while the JVM compiles.
func (c *comparison) warm(ctx context.Context, sys system.System, cluster *system.Cluster) {
	c.logf("%s: warming up", sys.Name)
	runner := load.Runner{Broker: cluster.Broker, Plan: c.plan}
	runner.Plan.Duration = min(c.plan.Duration, 2*time.Second)
	cycle := []load.Workload{load.Send, load.Batch, load.Send, load.BusyLateness, load.Send, load.Timers, load.Send, load.Serial}
	cycle = slices.DeleteFunc(cycle, func(w load.Workload) bool { return !sys.Runs(w) })
	end := time.Now().Add(c.warmUp)
	if sys.IsRocketMQ() {
		end = time.Now().Add(c.jvmWarmUp)
	}
	for i := 0; time.Now().Before(end) && ctx.Err() == nil; i++ {
		if _, err := runner.Run(ctx, cycle[i%len(cycle)]); err != nil {
			c.logf("%s, while warming up: %v", sys.Name, err)
		}
	}
}

func (c *comparison) runRound(ctx context.Context, sys system.System, cluster *system.Cluster, title string) (round record.Round) {
	watch := host.WatchMemory(cluster.PIDs)
	runner := load.Runner{Broker: cluster.Broker}
	for _, w := range c.workloads {
		if !sys.Runs(w) || ctx.Err() != nil {
			continue
		}
		runner.Plan = c.plan
		if w == load.Levels && cluster.Pausable {
			runner.Plan.Freeze, runner.Plan.Duration = cluster.Freeze, min(c.plan.Duration, maxFreeze)
		}
		syscall.Sync() // so that no workload pays for writing back the one before it
		result, err := runner.Run(ctx, w)
		if err == nil || errors.Is(err, load.ErrLost) {
			round.Results = append(round.Results, result)
			c.logf("%s: %s", title, result)
		}
		if err != nil {
			round.Failures = append(round.Failures, err.Error())
			c.logf("%s: %v", title, err)
		}
	}
	round.Memory = watch.Stop(time.Now())
	if cluster.Leader != nil {
		if leader, err := cluster.Leader(ctx); err != nil {
			round.Failures = append(round.Failures, "find the leader: "+err.Error())
		} else {
			round.Leader = &leader
		}
	}
	return round
}
