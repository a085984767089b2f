package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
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
run it again. With --all on a terminal it asks first, unless --yes is given.`,
		Example: `  tminus deadletter delete billing 6C24DEC39EA624DB44DF0000A786734E
  tminus deadletter delete --all billing`,
	}
	all := cmd.Flags().Bool("all", false, "all that the group has by now")
	addYesFlag(cmd)
	cmd.Args = takesLetters(all)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		group, ids := args[0], args[1:]
		if *all && isAttended(cmd) {
			if err := askBeforeDeletingLetters(cmd, servers, group); err != nil {
				return err
			}
		}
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

func askBeforeDeletingLetters(cmd *cobra.Command, servers *serverFlag, group string) error {
	var g transport.GroupReport
	err := servers.call(cmd, func(ctx context.Context, c *client.Client) (err error) {
		g, err = c.Group(ctx, group)
		return err
	})
	if err != nil {
		return err
	}
	return ask(cmd, fmt.Sprintf("Delete %s of %s, %d of them not sent again?", plural(g.DeadLetters+g.Resent, "dead letter"), group, g.DeadLetters))
}

func deleteLetters(ctx context.Context, cmd *cobra.Command, c *client.Client, group string, ids []string) error {
	for _, id := range ids {
		if err := c.DeleteDeadLetter(ctx, group, id); err != nil {
			return explainLetterMiss(ctx, c, group, id, err)
		}
		if err := confirm(cmd, deletedLetters{"deleted", id, 1}, "deleted %s", id); err != nil {
			return err
		}
	}
	return nil
}
