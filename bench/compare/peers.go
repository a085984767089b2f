package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/internal/rocketmq"
)

// comparison measures tminus beside other systems.
type comparison struct {
	*site
	plan              load.Plan
	workloads         []load.Workload
	rounds, jvmRounds int

	warmUp, jvmWarmUp time.Duration
}

func newPeersCommand(s *site) *cobra.Command {
	c := &comparison{site: s, plan: load.DefaultPlan()}
	var systems, workloads []string
	cmd := &cobra.Command{
		Use:   "peers",
		Short: "Run the same workloads on tminus and the other systems, in alternating rounds",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if c.workloads, err = load.ParseWorkloads(workloads); err != nil {
				return err
			}
			if min(c.rounds, c.jvmRounds) < 1 {
				return fmt.Errorf("--runs is %d and --jvm-runs %d; each must be at least 1", c.rounds, c.jvmRounds)
			}
			if err := c.plan.Check(); err != nil {
				return err
			}
			chosen, err := c.prepare(cmd.Context(), withTminusFirst(systems))
			if err != nil {
				return err
			}
			for _, h := range c.heats(chosen) {
				if cmd.Context().Err() == nil {
					err = errors.Join(err, c.withDirectory(func(dir string, setting record.Setting) error { return h.run(cmd.Context(), dir, setting) }))
				}
			}
			_, reportErr := s.writeReport(cmd.OutOrStdout())
			return errors.Join(err, reportErr)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&systems, "systems", system.Names(), "which systems to measure; tminus always is")
	flags.StringSliceVar(&workloads, "workloads", []string{"send", "serial", "batch", "timers", "levels", "latency", "lateness", "busy-lateness"},
		`which workloads to run; see "tminus bench --help"`)
	flags.IntVar(&c.rounds, "runs", 5, "how often each workload runs")
	flags.IntVar(&c.jvmRounds, "jvm-runs", 3, "the same beside RocketMQ, whose rounds take minutes")
	flags.DurationVar(&c.plan.Duration, "duration", 2*time.Second, "how long each workload sends")
	flags.DurationVar(&c.warmUp, "warm-up", 5*time.Second, "how long tminus and NATS are under load before they are measured")
	flags.DurationVar(&c.jvmWarmUp, "jvm-warm-up", 90*time.Second, "the same for RocketMQ")
	return cmd
}

func withTminusFirst(names []string) []string {
	ordered := []string{string(system.Tminus)}
	for _, name := range names {
		if !slices.Contains(ordered, name) {
			ordered = append(ordered, name)
		}
	}
	return ordered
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

// heats divides the systems. tminus runs in each heat. A RocketMQ has one of its own, since
// its ports are fixed, and its idle threads would take time from the others.
func (c *comparison) heats(chosen []system.System) []*heat {
	tminus := chosen[0]
	main := &heat{comparison: c, systems: []system.System{tminus}, rounds: c.rounds, isMain: true}
	heats := []*heat{main}
	for _, sys := range chosen[1:] {
		if sys.IsRocketMQ() {
			heats = append(heats, &heat{comparison: c, systems: []system.System{tminus, sys}, rounds: c.jvmRounds})
		} else {
			main.systems = append(main.systems, sys)
		}
	}
	if len(heats) > 1 && len(main.systems) == 1 {
		return heats[1:]
	}
	return heats
}
