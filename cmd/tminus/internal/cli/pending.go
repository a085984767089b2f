package cli

import "github.com/spf13/cobra"

func newPendingCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "pending",
		Short: "List, count, show, export, cancel and move delayed messages",
		Long: `List, count, show, export, cancel and move delayed messages.

These commands exit with 4 if it is too late because the message has been delivered,
and with 5 if there is no such message or topic, or the one to move was cancelled.`,
		Example: `  tminus pending list --limit 10 orders
  tminus pending cancel --key order-17 orders`,
	}, newPendingListCommand, newPendingCountCommand, newPendingShowCommand, newPendingExportCommand, newPendingCancelCommand, newPendingMoveCommand)
}
