package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
)

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume",
		Short: "Let a restored cluster release its delayed messages",
		Long: `Let a cluster that was restored from a backup release its delayed messages.

All that are overdue go at once, even those that the old cluster delivered or
cancelled after the backup. "tminus pending" lists them, and cancels or moves them.`,
		Example: "  tminus resume",
		Args:    takes(),
	}
	addJSONFlag(cmd)
	cmd.RunE = addServerFlag(cmd).run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, _ []string) error {
		if err := c.Resume(ctx); err != nil {
			return err
		}
		return confirm(cmd, done{"resumed", "releases"}, "releases are not held")
	})
	return cmd
}
