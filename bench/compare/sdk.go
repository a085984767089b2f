package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/report"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/rocketmq"
)

// sdkComparison measures systems through RocketMQ 5's Java SDK. They all stay up
// and take turns, so that a drift in the machine's speed reaches each alike.
type sdkComparison struct {
	*site
	runs             int
	duration, warmUp time.Duration
}

func newSDKCommand(s *site) *cobra.Command {
	c := &sdkComparison{site: s}
	var names []string
	cmd := &cobra.Command{
		Use:   "sdk",
		Short: "Send, receive and acknowledge through the Java SDK, on tminus and on RocketMQ's proxy in turn",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.check(names); err != nil {
				return err
			}
			if !rocketmq.Isolated() {
				if err := system.PrepareSDK(cmd.Context(), c.tools); err != nil {
					return err
				}
			}
			chosen, err := c.prepare(cmd.Context(), names)
			if err != nil {
				return err
			}
			// The SDK is one of RocketMQ's programs too, so it stays on loopback even with tminus alone.
			if err := rocketmq.Isolate(); err != nil {
				return err
			}
			return c.withDirectory(func(dir string, setting record.Setting) error {
				columns, err := c.measure(cmd.Context(), chosen, dir)
				if err != nil {
					return err
				}
				_, err = io.WriteString(cmd.OutOrStdout(), report.SDK(setting, columns))
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&names, "systems", []string{string(system.Tminus), string(system.RocketMQ)}, "which systems to measure")
	flags.IntVar(&c.runs, "runs", 5, "how many turns each system has")
	flags.DurationVar(&c.duration, "duration", 10*time.Second, "how long each run sends")
	flags.DurationVar(&c.warmUp, "warm-up", 90*time.Second, "how long each system, and the SDK's own JVM, is under load before it is measured")
	return cmd
}

func (c *sdkComparison) check(names []string) error {
	if c.runs < 1 {
		return fmt.Errorf("--runs is %d; it must be at least 1", c.runs)
	}
	if c.duration < time.Millisecond {
		return fmt.Errorf("--duration is %s; it must be at least 1ms", c.duration)
	}
	for _, name := range names {
		sys, err := system.Named(name)
		if err != nil {
			return err
		}
		if !sys.ServesSDK() {
			return fmt.Errorf("%s does not serve the SDK; choose %s or %s", name, system.Tminus, system.RocketMQ)
		}
	}
	return nil
}

func (c *sdkComparison) measure(ctx context.Context, systems []system.System, dir string) (columns []report.SDKColumn, err error) {
	var loads []*system.SDKLoad
	defer func() {
		for _, l := range loads {
			err = errors.Join(err, l.Stop())
		}
	}()
	for _, sys := range systems {
		c.logf("%s: starting and warming up", sys.Name)
		home := filepath.Join(dir, string(sys.Name))
		if err := os.Mkdir(home, 0o750); err != nil {
			return nil, err
		}
		l, err := sys.StartSDK(ctx, c.tools, home)
		if err != nil {
			return nil, err
		}
		loads, columns = append(loads, l), append(columns, report.SDKColumn{System: sys})
		for end := time.Now().Add(c.warmUp); time.Now().Before(end); {
			if _, err := l.Run(c.duration); err != nil {
				return nil, fmt.Errorf("warm up %s: %w", sys.Name, err)
			}
		}
	}
	for run := range c.runs {
		for i, l := range loads {
			syscall.Sync() // so that no system pays for writing back the one before it
			rates, err := l.Run(c.duration)
			if err != nil {
				return nil, fmt.Errorf("measure %s: %w", systems[i].Name, err)
			}
			c.logf("%s, run %d of %d: %.0f sends and %.0f acknowledgements a second", systems[i].Name, run+1, c.runs, rates.Sends, rates.Acks)
			columns[i].Runs = append(columns[i].Runs, rates)
		}
	}
	return columns, nil
}
