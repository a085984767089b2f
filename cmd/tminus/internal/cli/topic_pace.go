package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
)

func newTopicPauseCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "pause [flags] TOPIC",
		Short: "Stop releasing a topic's delayed messages",
		Long: `Stop releasing a topic's delayed messages. They stay pending, in order, until
"tminus topic resume". Sends, cancels and moves go on, and a message with no delay
still enters the topic at once.`,
		Example: "  tminus topic pause orders",
		Args:    takes("TOPIC"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			if err := c.PauseReleases(ctx, args[0]); err != nil {
				return err
			}
			return confirm(cmd, done{"paused", args[0]}, "the releases of %s are paused", args[0])
		}),
	}
}

func newTopicResumeCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "resume [flags] TOPIC",
		Short: "Release a paused topic's delayed messages again",
		Long: `Release a paused topic's delayed messages again, starting with all that are overdue.
To spare its consumers, set "tminus topic rate" first.`,
		Example: "  tminus topic resume orders",
		Args:    takes("TOPIC"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			if err := c.ResumeReleases(ctx, args[0]); err != nil {
				return err
			}
			return confirm(cmd, done{"resumed", args[0]}, "the releases of %s are resumed", args[0])
		}),
	}
}

func newTopicRateCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "rate [flags] TOPIC RATE",
		Short: "Limit how fast a topic's delayed messages are released",
		Long: `Limit how fast a topic's delayed messages are released. RATE is the messages that
each Raft group may release in a second, or "none". The rest stay pending, in order.`,
		Example: `  tminus topic rate orders 500
  tminus topic rate orders none`,
		Args: takes("TOPIC", "RATE"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			topic, text := args[0], args[1]
			rate, err := strconv.Atoi(text)
			if text != "none" && (err != nil || rate < 1) { // 0 could mean no limit, or a pause
				return usagef(`%.40q is not a number of messages a second such as 500, or "none"`, text)
			}
			if err := c.SetReleaseRate(ctx, topic, rate); err != nil {
				return err
			}
			return confirm(cmd, done{"set", topic}, "the release rate of %s is %s", topic, describeRate(int64(rate)))
		}),
	}
}

func describeRate(perSecond int64) string {
	if perSecond == 0 {
		return "unlimited"
	}
	return "at most " + number(perSecond) + " a second"
}
