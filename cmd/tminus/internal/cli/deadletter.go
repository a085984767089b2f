package cli

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func newDeadLetterCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:     "deadletter",
		Aliases: []string{"dlq"},
		Short:   "List the messages that a group gave up on; send them again, or delete them",
		Example: `  tminus deadletter list billing
  tminus deadletter resend --all billing`,
	}, newDeadLetterListCommand, newDeadLetterResendCommand, newDeadLetterDeleteCommand)
}

// deadLetters yields a group's dead letters, the newest first. The list may take
// any time, but each page has callTimeout.
func deadLetters(ctx context.Context, c *client.Client, group string) iter.Seq2[transport.DeadLetter, error] {
	return func(yield func(transport.DeadLetter, error) bool) {
		for cursor := ""; ; {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			page, err := c.DeadLetters(ctx, group, cursor, 0)
			cancel()
			if err != nil {
				yield(transport.DeadLetter{}, err)
				return
			}
			for _, letter := range page.Letters {
				if !yield(letter, nil) {
					return
				}
			}
			cursor = page.Next
			if cursor == "" {
				return
			}
		}
	}
}

func newDeadLetterListCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [flags] GROUP",
		Short: "List a group's dead letters, the newest first",
		Long: `List a group's dead letters, the newest first. One that was sent again stays in the
list, and says when. "tminus message ID" shows its body and what has come of it.`,
		Example: `  tminus deadletter list billing
  tminus deadletter list --limit 0 --json billing`,
		Args: takes("GROUP"),
	}
	limit := cmd.Flags().UintP("limit", "n", 100, "stop after `N` letters; 0 for all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := servers.connect(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		return allowingPartial(cmd.Context(), func(ctx context.Context) error {
			var letters []transport.DeadLetter
			for letter, err := range deadLetters(ctx, c, args[0]) {
				if err != nil {
					return err
				}
				if *limit > 0 && uint(len(letters)) == *limit {
					defer cmd.PrintErrln("There are older ones; --limit 0 lists them all.")
					break
				}
				letters = append(letters, letter)
			}
			return showAll(cmd, letters, describeDeadLetters)
		})
	}
	return cmd
}

func describeDeadLetters(p *page, letters []transport.DeadLetter) {
	p.row("DIED", "ID", "TOPIC", "FAILURES", "SENT AGAIN", "LABELS")
	for _, l := range letters {
		p.row(formatTime(l.Died), l.ID, l.Topic, number(l.Failures), formatTime(l.Resent), strings.Join(labels(l.Tag, l.Keys), " "))
	}
}

func newDeadLetterResendCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resend [flags] GROUP [ID...]",
		Short: "Give dead letters back to their group",
		Long: `Give dead letters back to their group, and to no other, with all of their retries.

A letter is sent again only once, so after a failure it is safe to repeat the
command. A message that fails for good once more makes a new letter.`,
		Example: `  tminus deadletter resend billing 6C24DEC39EA624DB44DF0000A786734E
  tminus deadletter resend --all billing`,
	}
	all := cmd.Flags().Bool("all", false, "all that have not been sent again yet, the oldest first")
	cmd.Args = takesLetters(all)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := servers.connect(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		group := args[0]
		var letters []transport.DeadLetter
		for _, id := range args[1:] {
			letters = append(letters, transport.DeadLetter{ID: id, OffsetID: id})
		}
		if *all {
			if letters, err = notResent(cmd.Context(), c, group); err != nil {
				return err
			} else if len(letters) == 0 {
				cmd.PrintErrf("%s has no dead letter that is yet to be sent again.\n", group)
			}
		}
		for _, letter := range letters {
			if err := resend(cmd, c, group, letter); err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

// takesLetters checks for a group, and either ids or --all.
func takesLetters(all *bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && *all == (len(args) > 1) {
			return usagef("give either IDs or --all")
		}
		return takes("GROUP")(cmd, args[:min(len(args), 1)])
	}
}

// notResent returns the dead letters that are yet to be sent again, oldest first.
func notResent(ctx context.Context, c *client.Client, group string) (letters []transport.DeadLetter, _ error) {
	for letter, err := range deadLetters(ctx, c, group) {
		if err != nil {
			return nil, err
		} else if letter.Resent.IsZero() {
			letters = append(letters, transport.DeadLetter{ID: letter.ID, OffsetID: letter.OffsetID})
		}
	}
	slices.Reverse(letters)
	return letters, nil
}

// resent is one line of the output of "tminus deadletter resend --json".
type resent struct {
	Outcome string `json:"outcome"`
	ID      string `json:"id"`
}

func resend(cmd *cobra.Command, c *client.Client, group string, letter transport.DeadLetter) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), callTimeout)
	defer cancel()
	switch sent, err := c.Resend(ctx, group, letter.OffsetID); {
	case err != nil:
		return explainLetterMiss(ctx, c, group, letter.ID, err)
	case sent:
		return confirm(cmd, resent{"sent", letter.ID}, "sent %s to %s again", letter.ID, group)
	default:
		return confirm(cmd, resent{"already sent", letter.ID}, "%s has been sent again already", letter.ID)
	}
}
