package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func newGroupUnsubscribeCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unsubscribe [flags] GROUP TOPIC",
		Short: "Stop keeping a topic's messages for a group that no longer reads it",
		Long: `Forget a group's offsets in a topic, and stop keeping the topic's messages for it.

This cannot be undone. It is refused while a member subscribes to the topic.` + removalHelp,
		Example: "  tminus group unsubscribe billing old-orders",
		Args:    takes("GROUP", "TOPIC"),
		RunE: func(cmd *cobra.Command, args []string) error {
			group, topic := args[0], args[1]
			return removal{
				question: "Unsubscribe the group " + group + " from " + topic, sentence: "group " + group + " no longer reads " + topic,
				done: done{"unsubscribed", group},
				count: func(ctx context.Context, c *client.Client) (l loss, _ error) {
					g, err := c.Group(ctx, group)
					for _, t := range g.Topics { // it lacks one that the user may not see
						if t.Topic == topic {
							l.Unread = &t.Behind
						}
					}
					return l, err
				},
				remove: func(ctx context.Context, c *client.Client) error { return c.Unsubscribe(ctx, group, topic) },
			}.run(cmd, servers)
		},
	}
	addYesFlag(cmd)
	return cmd
}

func newGroupDeleteCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete [flags] GROUP",
		Short: "Delete a group with its offsets, retries and dead letters",
		Long: `Delete a group with its offsets, its pending retries and its dead letters.

This cannot be undone. It is refused while the group has members.` + removalHelp,
		Example: "  tminus group delete billing",
		Args:    takes("GROUP"),
		RunE: func(cmd *cobra.Command, args []string) error {
			group := args[0]
			return removal{
				question: "Delete the group " + group, sentence: "group " + group + " is gone", done: done{"gone", group},
				count:  func(ctx context.Context, c *client.Client) (loss, error) { return lossOfGroup(ctx, c, group) },
				remove: func(ctx context.Context, c *client.Client) error { return c.DeleteGroup(ctx, group) },
			}.run(cmd, servers)
		},
	}
	addYesFlag(cmd)
	return cmd
}

func lossOfGroup(ctx context.Context, c *client.Client, group string) (loss, error) {
	g, err := c.Group(ctx, group)
	if err != nil {
		return loss{}, err
	}
	retries, err := c.Topic(ctx, transport.RetryPrefix+group)
	if errors.Is(err, client.ErrNotFound) {
		err = nil
	}
	return loss{Pending: &retries.Pending, Unread: &g.Behind, DeadLetters: &g.DeadLetters}, err
}
