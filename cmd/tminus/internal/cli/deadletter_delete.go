package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
)

// deletedLetters is one line of the output of "tminus deadletter delete --json".
type deletedLetters struct {
	Outcome string `json:"outcome"`
	ID      string `json:"id,omitempty"`
	Count   int    `json:"count"`
}

func newDeadLetterDeleteCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete [flags] GROUP [ID...]",
		Short: "Delete dead letters for good",
		Long: `Delete dead letters for good. A letter is kept until it is deleted or sent again.

Very many can outlast the command, which exits with 3 after a minute. It is safe to
run it again.`,
		Example: `  tminus deadletter delete billing 6C24DEC39EA624DB44DF0000A786734E
  tminus deadletter delete --all billing`,
	}
	all := cmd.Flags().Bool("all", false, "all that the group has by now")
	cmd.Args = takesLetters(all)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		group, ids := args[0], args[1:]
		return servers.callWithin(cmd, deleteTimeout, func(ctx context.Context, c *client.Client) error {
			if !*all {
				return deleteLetters(ctx, cmd, c, group, ids)
			}
			count, err := c.DeleteDeadLetters(ctx, group)
			if err != nil {
				return err
			}
			return confirm(cmd, deletedLetters{Outcome: "deleted", Count: count}, "deleted %s of %s", plural(count, "dead letter"), group)
		})
	}
	return cmd
}

func deleteLetters(ctx context.Context, cmd *cobra.Command, c *client.Client, group string, ids []string) error {
	for _, id := range ids {
		if err := c.DeleteDeadLetter(ctx, group, id); err != nil {
			return err
		}
		if err := confirm(cmd, deletedLetters{"deleted", id, 1}, "deleted %s", id); err != nil {
			return err
		}
	}
	return nil
}
