package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
)

// drainInterval is how often a drain counts again.
const drainInterval = 500 * time.Millisecond

func newBrokerCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "broker",
		Short: "List, drain and remove the cluster's Raft groups",
		Long: `The nodes that share a --broker-name are one Raft group, which holds its own part
of every topic. A group is added by starting its nodes with --join.`,
		Example: `  tminus broker list
  tminus broker drain broker-b && tminus broker remove broker-b`,
	}, newBrokerListCommand, newBrokerReadOnlyCommand, newBrokerWritableCommand, newBrokerDrainCommand, newBrokerRemoveCommand)
}

// listedBroker is a line of "tminus broker list".
type listedBroker struct {
	transport.BrokerStatus
	Holds *transport.BrokerReport `json:"holds,omitempty"` // unknown while it is down
}

func newBrokerListCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:     "list [flags]",
		Short:   "List the Raft groups, and the messages that each holds",
		Example: "  tminus broker list",
		Args:    takes(),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, _ []string) error {
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			all := make([]listedBroker, len(status.Brokers))
			for i, b := range status.Brokers {
				all[i].BrokerStatus = b
				if b.Up {
					report, err := c.Broker(ctx, b.Name)
					if err != nil {
						return err
					}
					all[i].Mode, all[i].Holds = report.Mode, &report
				}
			}
			return showAll(cmd, all, describeBrokers)
		}),
	}
}

func describeBrokers(p *page, all []listedBroker) {
	p.row("BROKER", "STATE", "MODE", "PENDING", "UNCONSUMED", "DEAD LETTERS", "NODES")
	for _, b := range all {
		state, pending, unconsumed, dead := "down", "?", "?", "?"
		if h := b.Holds; h != nil {
			state, pending, unconsumed, dead = "up", number(h.Pending), number(h.Unconsumed), number(h.DeadLetters)
		}
		if b.Up && b.Waiting {
			state = "needs users"
		}
		p.row(b.Name, state, string(b.Mode), pending, unconsumed, dead, strings.Join(b.Addresses, ","))
	}
}

func addGraceFlag(cmd *cobra.Command) *durationFlag {
	grace := durationFlag(routePollTime)
	cmd.Flags().Var(&grace, "grace", "how long it still accepts sends, while clients ask for routes again")
	return &grace
}

func newBrokerReadOnlyCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "read-only [flags] BROKER",
		Short: "Send producers to the other Raft groups",
		Long: `Send producers to the other Raft groups. This one goes on delivering what it holds,
and its pending messages can still be cancelled and moved.`,
		Example: "  tminus broker read-only broker-b",
		Args:    takes("BROKER"),
	}
	grace := addGraceFlag(cmd)
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		if err := c.CloseBroker(ctx, args[0], time.Duration(*grace)); err != nil {
			return err
		}
		report, err := c.Broker(ctx, args[0])
		if err != nil {
			return err
		}
		return confirm(cmd, report, "%s", describeRemaining(report))
	})
	return cmd
}

// describeRemaining says in a sentence what keeps a Raft group that is read-only from being removed.
func describeRemaining(r transport.BrokerReport) string {
	if r.Drained() {
		text := r.Name + " is drained, and can be removed"
		if r.DeadLetters > 0 {
			text += "; " + plural(r.DeadLetters, "dead letter") + " would go with it"
		}
		return text
	}
	text := fmt.Sprintf("%s is %s, and holds %s and %d unconsumed", r.Name, r.Mode, plural(r.Pending, "pending message"), r.Unconsumed)
	if r.Schedules > 0 {
		text += "; it still runs " + plural(r.Schedules, "schedule")
	}
	if !r.ClosesAt.IsZero() {
		text += "; it accepts sends until " + formatTime(r.ClosesAt)
	}
	return text
}

func newBrokerWritableCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:     "writable [flags] BROKER",
		Short:   "Let a read-only Raft group take sends again",
		Example: "  tminus broker writable broker-b",
		Args:    takes("BROKER"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			if err := c.OpenBroker(ctx, args[0]); err != nil {
				return err
			}
			return confirm(cmd, done{string(transport.ModeWritable), args[0]}, "%s is writable", args[0])
		}),
	}
}

func newBrokerDrainCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain [flags] BROKER",
		Short: "Make a Raft group read-only, and wait until no message waits in it",
		Long: `Make a Raft group read-only, and wait until its pending messages have fallen due and
all have been consumed. The counts are shown as they change.

No message moves to another Raft group, so this lasts as long as the longest delay.
It is safe to interrupt it, and to run it again.`,
		Example: "  tminus broker drain broker-b",
		Args:    takes("BROKER"),
	}
	grace := addGraceFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := servers.call(cmd, func(ctx context.Context, c *client.Client) error {
			return c.CloseBroker(ctx, args[0], time.Duration(*grace))
		})
		if err != nil {
			return err
		}
		c, err := servers.connect(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		return awaitDrained(cmd, c, args[0])
	}
	return cmd
}

func awaitDrained(cmd *cobra.Command, c *client.Client, name string) error {
	for shown := ""; ; {
		report, err := c.Broker(cmd.Context(), name)
		if err != nil {
			return err
		}
		if text := describeRemaining(report); text != shown {
			shown, err = text, confirm(cmd, report, "%s", text)
		}
		switch {
		case err != nil || report.Drained():
			return err
		case report.Mode == transport.ModeWritable:
			return errors.New("it has been made writable again")
		case report.Schedules > 0:
			return errors.New(`a schedule never drains; delete each that "tminus schedule list" shows on this broker, add it again, and repeat this`)
		case !ctxtime.Sleep(cmd.Context(), drainInterval):
			return errors.New("interrupted; " + shown)
		}
	}
}

func newBrokerRemoveCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove [flags] BROKER",
		Short: "Take a drained Raft group out of the cluster for good",
		Long: `Take a Raft group out of the cluster for good. Unless it is drained, this is refused
with the number of messages that it holds. Its consumed messages and dead letters
go with it.`,
		Example: "  tminus broker remove broker-b",
		Args:    takes("BROKER"),
	}
	force := cmd.Flags().Bool("force", false, "also if it holds messages, or is down; they are lost")
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		if err := c.RemoveBroker(ctx, args[0], *force); err != nil {
			return err
		}
		return confirm(cmd, done{string(transport.ModeRemoved), args[0]}, "removed %s; stop its nodes", args[0])
	})
	return cmd
}
