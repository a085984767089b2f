// Package benchcmd is the command "tminus bench".
package benchcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/transport/remoting"
)

// New returns the command. It calls nameServers and dialer once the flags have
// been read, the latter with the command's context.
func New(nameServers func() []string, dialer func(context.Context) remoting.Dialer) *cobra.Command {
	plan := load.DefaultPlan()
	var workloads []load.Workload
	var asJSON, binary, quiet bool
	cmd := &cobra.Command{
		Use:   "bench [WORKLOAD...]",
		Short: "Measure the rates and latencies of tminus or RocketMQ",
		Long:  help(),
		Example: `  tminus bench
  tminus bench send timers --duration 10s
  tminus bench lateness --rate 2000 --server rocketmq-namesrv:9876 --json`,
		Args: func(_ *cobra.Command, args []string) (err error) {
			if len(nameServers()) == 0 {
				return errors.New("--server is empty")
			}
			if workloads, err = load.ParseWorkloads(args); err != nil {
				return err
			}
			return plan.Check()
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			broker := load.Remoting{NameServers: nameServers(), Form: remoting.FormJSON, Dialer: dialer(cmd.Context())}
			if binary {
				broker.Form = remoting.FormBinary
			}
			if !quiet {
				plan.Progress = func(p load.Progress) { writeProgress(cmd.ErrOrStderr(), p) }
			}
			results, err := runAll(cmd, &load.Runner{Broker: broker, Plan: plan}, workloads)
			if len(results) == 0 {
				return err
			} else if asJSON {
				return errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(results))
			}
			return errors.Join(err, writeTable(cmd.OutOrStdout(), results))
		},
	}
	flags := cmd.Flags()
	flags.DurationVar(&plan.Duration, "duration", plan.Duration, "how long each workload sends")
	flags.IntVar(&plan.BodyBytes, "size", plan.BodyBytes, "`bytes` in a message's body")
	flags.IntVar(&plan.InFlight, "in-flight", plan.InFlight, "unanswered sends at full rate")
	flags.IntVar(&plan.Rate, "rate", plan.Rate, "the fixed rate, in messages a second")
	flags.IntVar(&plan.Topics, "topics", plan.Topics, "how many topics, of four queues each, share the load")
	flags.BoolVar(&plan.Keep, "keep", false, "do not delete the topics afterwards")
	flags.BoolVar(&binary, "binary-headers", false, "send binary headers; stock clients send JSON")
	flags.BoolVar(&asJSON, "json", false, "print the results as JSON")
	flags.BoolVarP(&quiet, "quiet", "q", false, "show no progress")
	return cmd
}

// runAll stops at the first failure, and returns what was measured until then.
func runAll(cmd *cobra.Command, runner *load.Runner, workloads []load.Workload) (results []load.Result, err error) {
	for _, w := range workloads {
		result, err := runner.Run(cmd.Context(), w)
		if err == nil || errors.Is(err, load.ErrLost) {
			results = append(results, result)
		}
		if err != nil {
			return results, err
		}
	}
	return results, nil
}

func help() string {
	var text strings.Builder
	text.WriteString(`Put a broker under load, and report its rates and percentiles. It works with any
broker that speaks RocketMQ's protocol and has the default delay levels. Do not
aim it at one that is in service: it takes all that the broker can give.

Each workload makes topics named bench-*, checks that every acknowledged message
arrives, and deletes them. Without arguments, all workloads run:

`)
	for _, w := range load.Workloads {
		fmt.Fprintf(&text, "  %-15s %s\n", w, w.About())
	}
	text.WriteString(`
At a fixed rate, latency counts from when a send should have begun. Lateness runs
from the due time until the consumer has the message. The drain rate counts from
the due time until all messages are visible, with no consumer running. Timers
need this machine's clock to agree with the broker's.`)
	return text.String()
}
