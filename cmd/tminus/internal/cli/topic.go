package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/duration"
	"github.com/tminusmq/tminus/transport"
)

func newTopicCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "topic",
		Short: "List, show, create and delete topics, limit their age and pace their releases",
		Example: `  tminus topic list
  tminus topic show orders`,
	}, newTopicListCommand, newTopicShowCommand, newTopicCreateCommand, newTopicMaxAgeCommand,
		newTopicPauseCommand, newTopicResumeCommand, newTopicRateCommand, newTopicDeleteCommand)
}

// isInternal reports whether a topic is one that the broker makes for a group.
func isInternal(topic string) bool {
	return strings.HasPrefix(topic, transport.RetryPrefix) || strings.HasPrefix(topic, transport.DeadLetterPrefix)
}

func newTopicListCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [flags]",
		Short: "List the topics",
		Long: `List the topics. MESSAGES counts those that are in a topic's queues now, consumed
or not, and TOTAL all that ever were. PENDING ones are in neither.`,
		Example: `  tminus topic list
  tminus topic list --all --json`,
		Args: takes(),
	}
	all := cmd.Flags().BoolP("all", "a", false, "also the groups' retry and dead-letter topics")
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, _ []string) error {
		topics, err := c.Topics(ctx)
		if err != nil {
			return err
		}
		topics = slices.DeleteFunc(topics, func(t transport.TopicReport) bool { return !*all && isInternal(t.Name) })
		return showAll(cmd, topics, func(p *page, topics []transport.TopicReport) {
			p.row("TOPIC", "QUEUES", "MESSAGES", "TOTAL", "NEXT DUE", "GROUPS", "PENDING")
			for _, t := range topics {
				p.row(t.Name, number(t.QueueCount), number(t.Messages), number(t.Total), formatTime(t.NextDue), strings.Join(t.Groups, ","), number(t.Pending))
			}
		})
	})
	return cmd
}

func newTopicShowCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:     "show [flags] TOPIC",
		Short:   "Show a topic and each of its queues",
		Example: "  tminus topic show orders",
		Args:    takes("TOPIC"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			topic, err := c.Topic(ctx, args[0])
			if err != nil {
				return err
			}
			return show(cmd, topic, describeTopic)
		}),
	}
}

func describeTopic(p *page, t transport.TopicReport) {
	p.field("topic", t.Name)
	if !t.Readable {
		p.field("reading", "not allowed")
	}
	if !t.Writable {
		p.field("writing", "not allowed")
	}
	p.field("messages", number(t.Messages))
	if t.MaxAgeMillis > 0 {
		p.field("maximum age", (time.Duration(t.MaxAgeMillis) * time.Millisecond).String())
	}
	if t.Paused {
		p.field("releases", "paused")
	}
	if t.ReleaseRate > 0 {
		p.field("release rate", describeRate(t.ReleaseRate))
	}
	p.field("pending", number(t.Pending))
	p.field("next due", formatTime(t.NextDue))
	p.field("groups", strings.Join(t.Groups, " "))
	p.gap()
	p.row("QUEUE", "MESSAGES", "FIRST OFFSET", "NEXT OFFSET", "LAST STORED")
	for _, q := range t.Queues {
		p.row(queueName(q.Broker, q.ID), number(q.Max-q.Min), number(q.Min), number(q.Max), formatTime(q.LastStored))
	}
}

func newTopicCreateCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [flags] TOPIC",
		Short: "Create a topic, or set the number of its queues",
		Long: `Create a topic, or set the number of its queues.

A first send creates a topic too, with 4 queues. A consumer group can keep as many
members busy as there are queues.

What is not given stays as it is, so a script may repeat this. Fewer queues are
refused while those that would go hold unread messages.`,
		Example: "  tminus topic create --queues 8 orders",
		Args:    takes("TOPIC"),
	}
	queues := cmd.Flags().IntP("queues", "q", 4, "give the topic `N` queues in each Raft group; the default is for a new topic")
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) (err error) {
		count := *queues
		if cmd.Flags().Changed("queues") {
			err = c.CreateTopic(ctx, args[0], count)
		} else {
			count, err = c.EnsureTopic(ctx, args[0], count)
		}
		if err != nil {
			return err
		} else if count == 0 {
			return confirm(cmd, done{"ready", args[0]}, "topic %s exists, and allows neither reading nor writing", args[0])
		}
		return confirm(cmd, done{"ready", args[0]}, "topic %s is ready, with queues 0 to %d", args[0], count-1)
	})
	return cmd
}

func newTopicMaxAgeCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "max-age [flags] TOPIC AGE",
		Short: "Drop a topic's messages at an age, consumed or not",
		Long: `Drop a topic's messages at an age, even those that a group has yet to consume. AGE is
a duration such as 90m or 7d, or "none". It counts from when a message enters its
queue, so pending messages are spared.

Each drop is logged, counted for its group, and shown by "tminus message".`,
		Example: `  tminus topic max-age clicks 7d
  tminus topic max-age clicks none`,
		Args: takes("TOPIC", "AGE"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			topic, text := args[0], args[1]
			age, err := duration.Parse(text)
			if text != "none" && (err != nil || age == 0) { // 0 could mean never, or at once
				return usagef(`%.40q is not an age such as 90m or 7d, or "none"`, text)
			}
			if err := c.SetMaxAge(ctx, topic, age); err != nil {
				return err
			}
			return confirm(cmd, done{"set", topic}, "the maximum age of %s is %s", topic, text)
		}),
	}
}

func newTopicDeleteCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete [flags] TOPIC",
		Short: "Delete a topic, and cancel what is pending for it",
		Long: `Delete a topic with its messages, and cancel what is pending for it.

This cannot be undone. A very large backlog can outlast the command, which exits
with 3 after a minute. It is safe to run it again.` + removalHelp,
		Example: "  tminus topic delete orders",
		Args:    takes("TOPIC"),
		RunE: func(cmd *cobra.Command, args []string) error {
			topic := args[0]
			return removal{
				question: "Delete the topic " + topic, sentence: "topic " + topic + " is gone", done: done{"gone", topic},
				count: func(ctx context.Context, c *client.Client) (loss, error) {
					t, err := c.Topic(ctx, topic)
					return loss{Pending: &t.Pending, Unread: &t.Unread}, err
				},
				remove: func(ctx context.Context, c *client.Client) error { return c.DeleteTopic(ctx, topic) },
			}.run(cmd, servers)
		},
	}
	addYesFlag(cmd)
	return cmd
}
