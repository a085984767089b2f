package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/bench/compare/internal/host"
	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/internal/rig"
)

// retentionPoll is how closely the times of retention are known.
const retentionPoll = 250 * time.Millisecond

func newSteadyCommand(s *site) *cobra.Command {
	plan := load.DefaultPlan()
	var retention time.Duration
	cmd := &cobra.Command{
		Use:   "steady",
		Short: "Look for stalls in a long run of tminus, while it takes snapshots and trims its logs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := plan.Check(); err != nil {
				return err
			}
			settings := []string{fmt.Sprintf("fileReservedTime=%.0fs", retention.Seconds())}
			err := s.withTminus(cmd.Context(), settings, func(nodes *rig.Cluster, setting record.Setting) error {
				return s.runSteady(cmd.Context(), nodes, plan, record.Steady{Setting: setting})
			})
			if err == nil {
				_, err = s.writeReport(cmd.OutOrStdout())
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&plan.Rate, "rate", 5000, "delayed messages a second")
	flags.DurationVar(&plan.Duration, "duration", 10*time.Minute, "how long to send")
	flags.DurationVar(&retention, "retention", time.Minute, "how long the nodes keep messages")
	return cmd
}

func (s *site) runSteady(ctx context.Context, nodes *rig.Cluster, plan load.Plan, r record.Steady) (err error) {
	plan.Keep = true // the cluster goes anyway
	plan.Progress = func(p load.Progress) {
		if seconds := int(p.Elapsed.Seconds()); seconds%30 == 0 {
			s.logf("steady, %d s: %d acknowledged, %d received", seconds, p.Acknowledged, p.Received)
		}
	}
	cluster := system.OfTminusNodes(ctx, s.tools, nodes)
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { r.Retention, r.PeakStoredBytes = watchRetention(watching, nodes.Nodes[0]) })
	watch := host.WatchMemory(cluster.PIDs)

	result, err := (&load.Runner{Broker: cluster.Broker, Plan: plan}).Run(ctx, load.Lateness)
	stop()
	watcher.Wait()
	r.Result, r.Memory = result, watch.Stop(time.Now())
	if err != nil && !errors.Is(err, load.ErrLost) {
		return err
	}
	var logErr error
	r.Snapshots, logErr = snapshots(nodes, record.Span{From: result.Start, Until: time.Now()})
	return errors.Join(err, logErr, record.Save(s.out, record.SteadyName, r))
}

// watchRetention notes when a node's oldest messages go, until ctx ends.
func watchRetention(ctx context.Context, node *rig.Node) (spans []record.Span, peakStored int64) {
	var trimmed int64
	for tick, asked := time.Tick(retentionPoll), time.Now(); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return spans, peakStored
		}
		status, err := node.Status(ctx)
		if err != nil {
			continue // the next answer covers this interval too
		}
		if status.TrimmedBytes > trimmed {
			spans = append(spans, record.Span{From: asked, Until: time.Now()})
		}
		trimmed, asked, peakStored = status.TrimmedBytes, time.Now(), max(peakStored, storedBytes(status))
	}
}
