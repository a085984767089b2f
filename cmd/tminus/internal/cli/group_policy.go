package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

type policyFlags struct {
	attempts    int
	delays      string
	fifo, reset bool
}

func newGroupPolicyCommand(servers *serverFlag) *cobra.Command {
	var f policyFlags
	cmd := &cobra.Command{
		Use:   "policy [flags] GROUP",
		Short: "Set how often, and after what delays, a group's messages are retried",
		Long: `Set a group's retry policy, for every kind of consumer, and create the group if it
does not exist. What is not given stays as it is. "tminus group show" shows it.

DELAYS is one delay (30s), a list whose last delay repeats (1s,10s,5m), or a range
in which the delay doubles (1s..1h) or grows by another multiplier (1s..1hx3).`,
		Example: `  tminus group policy billing --attempts 8 --delays 1s..10m
  tminus group policy billing --fifo
  tminus group policy billing --reset`,
		Args: takes("GROUP"),
		RunE: func(cmd *cobra.Command, args []string) error {
			change, err := f.change(cmd)
			if err != nil {
				return usageError{err}
			}
			return servers.callWithin(cmd, callTimeout, func(ctx context.Context, c *client.Client) error {
				if err := c.ChangePolicy(ctx, args[0], change); err != nil {
					return err
				}
				return confirm(cmd, done{"changed", args[0]}, "the policy of group %s is changed", args[0])
			})
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&f.attempts, "attempts", 0, "deliver a message up to `N` times before it becomes a dead letter")
	flags.StringVar(&f.delays, "delays", "", "the `DELAYS` between attempts")
	flags.BoolVar(&f.fifo, "fifo", false, "lease out each queue's messages in order; --fifo=false ends that")
	flags.BoolVar(&f.reset, "reset", false, "first return the whole policy to the default")
	return cmd
}

func (f *policyFlags) change(cmd *cobra.Command) (transport.PolicyChange, error) {
	change := transport.PolicyChange{Reset: f.reset}
	if cmd.Flag("attempts").Changed {
		change.Attempts = &f.attempts
	}
	if cmd.Flag("fifo").Changed {
		change.FIFO = &f.fifo
	}
	if cmd.Flag("delays").Changed {
		if err := change.Delays.UnmarshalText([]byte(f.delays)); err != nil {
			return change, fmt.Errorf("--delays: %w", err)
		}
	}
	return change, change.Check()
}

// describeRetries leaves out what is up to each consumer.
func describeRetries(p *page, g transport.GroupReport) {
	if g.LimitsPulls {
		p.field("attempts", number(g.MaxRetries+1))
	}
	if len(g.Delays) > 0 {
		p.field("retry delays", g.Delays.String())
	}
}
