package main

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/bench/compare/internal/host"
	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/internal/rig"
)

// fillStepMessages bounds one step of filling, so that the check's memory is small
// and the size that is reached is near the one that was asked for.
const fillStepMessages = 1 << 20

// growth probes tminus with the same load while it holds more and more.
type growth struct {
	*site
	probe  load.Plan
	record record.Growth
}

func newGrowthCommand(s *site) *cobra.Command {
	g := &growth{site: s, probe: load.DefaultPlan()}
	// A waiting consumer's cost grows with its queues, and is not what is asked here.
	g.probe.Keep, g.probe.ReadAfter = true, true
	var mebibytes, topics []int
	cmd := &cobra.Command{
		Use:   "growth",
		Short: "Measure what tminus costs as it holds more data, and more topics",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, count := range topics {
				if err := g.probeOf(count).Check(); err != nil {
					return err
				}
			}
			if err := g.run(cmd.Context(), slices.Sorted(slices.Values(mebibytes)), topics); err != nil {
				return err
			}
			_, err := s.writeReport(cmd.OutOrStdout())
			return err
		},
	}
	flags := cmd.Flags()
	flags.IntSliceVar(&mebibytes, "stored", []int{1 << 10, 10 << 10}, "the `MiB` that each node holds at each probe; the disk needs three times the largest")
	flags.IntSliceVar(&topics, "topics", []int{10, 10_000}, "the numbers of topics to probe")
	flags.IntVar(&g.probe.Rate, "rate", 10_000, "messages a second during a probe")
	flags.DurationVar(&g.probe.Duration, "duration", 30*time.Second, "how long a probe sends")
	return cmd
}

func (g *growth) probeOf(topics int) load.Plan {
	plan := g.probe
	plan.Topics = topics
	return plan
}

// run gives each number of topics a new cluster, and then fills one to each size
// in turn. That comes last, since deleting its data keeps a disk busy for long.
func (g *growth) run(ctx context.Context, mebibytes, topics []int) error {
	for _, count := range topics {
		if err := g.withTminus(ctx, nil, func(nodes *rig.Cluster, _ record.Setting) error { return g.measure(ctx, nodes, count) }); err != nil {
			return err
		}
	}
	return g.withTminus(ctx, nil, func(nodes *rig.Cluster, setting record.Setting) error {
		g.record.Setting = setting
		for _, size := range mebibytes {
			if err := g.fill(ctx, nodes, int64(size)<<20); err != nil {
				return err
			}
			if err := g.measure(ctx, nodes, 1); err != nil {
				return err
			}
		}
		return nil
	})
}

func (g *growth) fill(ctx context.Context, nodes *rig.Cluster, bytes int64) error {
	runner := load.Runner{Broker: system.OfTminusNodes(ctx, g.tools, nodes).Broker, Plan: load.DefaultPlan()}
	runner.Plan.Keep, runner.Plan.Duration = true, load.MaxDuration
	// With its header and properties, a record is about a quarter larger than its body.
	recordBytes := int64(runner.Plan.BodyBytes) * 5 / 4
	for {
		statuses, err := nodes.WaitCaughtUp(ctx)
		if err != nil {
			return err
		}
		stored := storedBytes(statuses[0])
		g.logf("growth: %d of %d MiB stored", stored>>20, bytes>>20)
		if stored >= bytes {
			return nil
		}
		runner.Plan.Messages = min((bytes-stored)/recordBytes+int64(runner.Plan.InFlight), fillStepMessages)
		if _, err := runner.Run(ctx, load.Send); err != nil {
			return fmt.Errorf("fill the cluster: %w", err)
		}
	}
}

// measure probes the cluster, times a restart, and keeps the record so far.
func (g *growth) measure(ctx context.Context, nodes *rig.Cluster, topics int) error {
	statuses, err := nodes.WaitCaughtUp(ctx)
	if err != nil {
		return err
	}
	stage := record.Stage{StoredBytes: storedBytes(statuses[0]), Topics: topics}
	cluster := system.OfTminusNodes(ctx, g.tools, nodes)
	syscall.Sync()

	watch := host.WatchMemory(cluster.PIDs)
	runner := load.Runner{Broker: cluster.Broker, Plan: g.probeOf(topics)}
	stage.Probe, err = runner.Run(ctx, load.Latency)
	sending := record.Span{From: stage.Probe.Start, Until: stage.Probe.Start.Add(g.probe.Duration)}
	stage.Memory = watch.Stop(sending.Until)
	if err != nil {
		return err
	}
	if stage.Snapshots, err = snapshots(nodes, sending); err != nil {
		return err
	}

	nodes.Kill()
	start := time.Now()
	if err := nodes.Start(ctx); err != nil {
		return err
	}
	if _, err := nodes.WaitCaughtUp(ctx); err != nil {
		return err
	}
	stage.RestartSeconds = time.Since(start).Seconds()

	g.logf("growth: %d MiB, %d topics: %s; restart in %.1f s", stage.StoredBytes>>20, topics, stage.Probe, stage.RestartSeconds)
	g.record.Stages = append(g.record.Stages, stage)
	return record.Save(g.out, record.GrowthName, g.record)
}
