package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
)

func newClockCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "clock",
		Short: "Deal with clocks that have jumped ahead",
		Long: `When most nodes' clocks jump more than five minutes ahead, the cluster keeps counting
from before the jump, and "tminus status" warns. Put the clocks right, or accept their time.`,
		Example: "  tminus clock accept",
	}, newClockAcceptCommand)
}

func newClockAcceptCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "accept [flags]",
		Short: "Have the cluster follow its clocks to their new time",
		Long: `Have the cluster follow its clocks to their new time.

That releases all that is due by then, and cannot be undone: the cluster's time
never goes back.`,
		Example: "  tminus clock accept",
		Args:    takes(),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, _ []string) error {
			if err := c.AcceptClocks(ctx); err != nil {
				return err
			}
			return confirm(cmd, done{"accepted", "clocks"}, "the cluster keeps the time of its clocks")
		}),
	}
}
