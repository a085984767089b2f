package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/duration"
	"github.com/tminusmq/tminus/transport"
)

// reset is the output of "tminus group reset".
type reset struct {
	Group        string `json:"group"`
	Topic        string `json:"topic"`
	BehindBefore int64  `json:"behindBefore"`
	Behind       int64  `json:"behind"`
}

func newGroupResetCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset [flags] GROUP TOPIC",
		Short: "Move a group to a time, to consume messages again or to skip them",
		Long: `Move a group to the first message that entered each of a topic's queues at or
after a time. Running members follow by themselves. Retries are not affected.`,
		Example: `  tminus group reset --to 2h billing orders                # the last two hours again
  tminus group reset --to 2027-01-31T09:00 billing orders
  tminus group reset --to last billing orders              # skip all that waits`,
		Args: takes("GROUP", "TOPIC"),
	}
	where := cmd.Flags().String("to", "", "`WHERE` to go on: first, last, a time, or a duration before now")
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		to, err := parseResetTime(*where, time.Now())
		if err != nil {
			return usagef("--to takes first, last, a time or a duration: %w", err)
		}
		group, topic := args[0], args[1]
		before, err := c.Group(ctx, group)
		if err != nil {
			return err
		}
		if err := c.ResetGroup(ctx, group, topic, to); err != nil {
			return err
		}
		after, err := c.Group(ctx, group)
		if err != nil {
			return fmt.Errorf("the group was reset, but its new lag is not known: %w", err)
		}
		r := reset{group, topic, behindIn(before, topic), behindIn(after, topic)}
		return confirm(cmd, r, "group %s is reset in %s: it was %s behind, and is now %d", group, topic, plural(r.BehindBefore, "message"), r.Behind)
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("to", cobra.FixedCompletions([]string{"first", "last"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func parseResetTime(text string, now time.Time) (time.Time, error) {
	switch {
	case text == "":
		return time.Time{}, errors.New("it is missing")
	case text == "first":
		return time.Unix(0, 0), nil
	case text == "last":
		return now.AddDate(100, 0, 0), nil // however far the cluster's clock is from ours
	case strings.ContainsAny(text, "-:/"):
		return parseTime(text, now.Location())
	default:
		d, err := duration.Parse(text)
		return now.Add(-d), err
	}
}

func behindIn(g transport.GroupReport, topic string) int64 {
	for _, t := range g.Topics {
		if t.Topic == topic {
			return t.Behind
		}
	}
	return 0
}
