package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func newGroupCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "group",
		Short: "Show consumer groups and their lag; create, reset, switch or delete them",
		Example: `  tminus group list
  tminus group reset --to 2h billing orders`,
	}, newGroupListCommand, newGroupShowCommand, newGroupCreateCommand, newGroupResetCommand, newGroupOnCommand, newGroupOffCommand,
		newGroupPolicyCommand, newGroupUnsubscribeCommand, newGroupDeleteCommand)
}

func newGroupListCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "list [flags]",
		Short: "List the consumer groups with their lag",
		Long: `List the consumer groups. BEHIND counts the messages that a group has yet to commit
or acknowledge, and IN FLIGHT those of them that gRPC or POP consumers have been given.
OLDEST is how long the first of them has been in its queue.`,
		Example: `  tminus group list
  tminus group list --json | jq -r 'select(.behind > 1000) | .name'`,
		Args: takes(),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, _ []string) error {
			groups, err := c.Groups(ctx)
			if err != nil {
				return err
			}
			return showAll(cmd, groups, func(p *page, groups []transport.GroupReport) {
				p.row("GROUP", "MEMBERS", "BEHIND", "IN FLIGHT", "OLDEST", "DEAD LETTERS", "STATE")
				for _, g := range groups {
					p.row(g.Name, number(len(g.Members)), number(g.Behind), number(g.InFlight), age(g.Oldest), number(g.DeadLetters), stateOf(g))
				}
			})
		}),
	}
}

func stateOf(g transport.GroupReport) string {
	switch {
	case !g.On:
		return "off: " + g.Reason
	case g.Broadcast:
		return "on, broadcasting"
	default:
		return "on"
	}
}

func newGroupShowCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:     "show [flags] GROUP",
		Short:   "Show a group's members, and its lag in each queue",
		Example: "  tminus group show billing",
		Args:    takes("GROUP"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			group, err := c.Group(ctx, args[0])
			if err != nil {
				return err
			}
			return show(cmd, group, describeGroup)
		}),
	}
}

func describeGroup(p *page, g transport.GroupReport) {
	p.field("group", g.Name)
	p.field("state", stateOf(g))
	p.field("behind", number(g.Behind))
	if slices.ContainsFunc(g.Topics, func(t transport.TopicLag) bool { return t.Leased }) {
		p.field("in flight", number(g.InFlight))
		p.field("leases", describePolicy(g))
	}
	describeRetries(p, g)
	if g.Webhook != nil {
		p.field("webhook", describeWebhook(*g.Webhook))
		p.field("last attempt", cmp.Or(g.Webhook.Failure, "no failure"))
	}
	p.field("dead letters", number(g.DeadLetters))
	if g.Dropped > 0 {
		p.field("dropped unread", number(g.Dropped))
	}
	if len(g.Members) == 0 {
		p.field("members", "none")
	}
	for _, m := range g.Members {
		p.field("member", m.ClientID+" at "+cmp.Or(m.Address, "no address: it has lost its connections"))
	}
	p.gap()
	p.row("TOPIC", "QUEUE", "OFFSET", "END", "BEHIND", "IN FLIGHT", "OLDEST", "FILTER")
	for _, t := range g.Topics {
		for _, q := range t.Queues {
			p.row(t.Topic, queueName(q.Broker, q.ID), number(q.Offset), number(q.Max), number(q.Behind), inFlight(t, q), age(q.Oldest), t.Filter)
		}
	}
}

func describePolicy(g transport.GroupReport) string {
	order := "in any order"
	if g.FIFO {
		order = "FIFO"
	}
	return order + ", up to " + plural(g.MaxRetries+1, "attempt")
}

// inFlight does not claim 0 for a topic that is pulled, of which the broker cannot know it.
func inFlight(t transport.TopicLag, q transport.QueueLag) string {
	if !t.Leased {
		return "-"
	}
	return number(q.InFlight)
}

func newGroupCreateCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "create [flags] GROUP",
		Short: "Create a group ahead of its first consumer",
		Long: `Create a group ahead of its first consumer, which would create it too. It reads no
topic yet; "tminus group reset" gives it a place in one.

A group that exists stays as it is, so a script may repeat this.`,
		Example: "  tminus group create billing",
		Args:    takes("GROUP"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			if err := c.CreateGroup(ctx, args[0]); err != nil {
				return err
			}
			return confirm(cmd, done{"ready", args[0]}, "group %s is ready", args[0])
		}),
	}
}

func newGroupOnCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:     "on [flags] GROUP",
		Short:   "Switch a group on again",
		Example: "  tminus group on billing",
		Args:    takes("GROUP"),
		RunE:    servers.run(switchGroup(true, "on")),
	}
}

func newGroupOffCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "off [flags] GROUP",
		Short: "Switch a group off, so that its members get no messages",
		Long: `Switch a group off. Its members stay and finish what they have pulled, but get
nothing more. Its messages wait for it.`,
		Example: "  tminus group off billing",
		Args:    takes("GROUP"),
		RunE:    servers.run(switchGroup(false, "off")),
	}
}

func switchGroup(on bool, outcome string) clusterWork {
	return func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		if err := c.SwitchGroup(ctx, args[0], on); err != nil {
			return err
		}
		return confirm(cmd, done{outcome, args[0]}, "group %s is %s", args[0], outcome)
	}
}
