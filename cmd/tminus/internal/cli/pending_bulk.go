package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// bulkHelp ends the help of the commands that have [bulkFlags].
const bulkHelp = `

With --key-prefix, --tag, --from, --until or --all it is a bulk change, of any size. It
shows the count and asks, unless --yes is given. It ends by saying how many it changed,
and exits with 4 if it came too late for some. Once started, it goes on in the cluster
even if this command is stopped; --bulk-id follows it again.`

// bulkFlags pick the messages of a cancel or a move.
type bulkFlags struct {
	*queryFlags
	all, yes bool
	id       string
}

func addBulkFlags(cmd *cobra.Command) *bulkFlags {
	b, flags := &bulkFlags{queryFlags: addQueryFlags(cmd)}, cmd.Flags()
	flags.BoolVar(&b.all, "all", false, "all of the topic's pending messages")
	flags.BoolVarP(&b.yes, "yes", "y", false, "do not ask before a bulk change, or a move to a past time")
	flags.StringVar(&b.id, "bulk-id", "", "name the bulk change, so that a repeat with this `ID` only follows it")
	return b
}

// wanted reports whether the command line asks for a bulk change.
func (b *bulkFlags) wanted(cmd *cobra.Command) bool {
	return slices.ContainsFunc([]string{"key-prefix", "tag", "from", "until", "all", "by", "bulk-id"}, cmd.Flags().Changed) || b.yes && b.key != ""
}

// bulkAction is what a bulk change does to the messages.
type bulkAction struct {
	verb, outcome string
	start         func(context.Context, *client.Client, client.PendingQuery, ...client.BulkOption) (transport.BulkChange, error)
}

func bulkCancel(topic string) bulkAction {
	return bulkAction{"Cancel", "cancelled", func(ctx context.Context, c *client.Client, q client.PendingQuery, o ...client.BulkOption) (transport.BulkChange, error) {
		return c.CancelAll(ctx, topic, q, o...)
	}}
}

func bulkMove(topic string, to client.When) bulkAction {
	return bulkAction{"Move", "moved", func(ctx context.Context, c *client.Client, q client.PendingQuery, o ...client.BulkOption) (transport.BulkChange, error) {
		return c.MoveAll(ctx, topic, q, to, o...)
	}}
}

func bulkShift(topic string, by time.Duration) bulkAction {
	return bulkAction{"Shift", "moved", func(ctx context.Context, c *client.Client, q client.PendingQuery, o ...client.BulkOption) (transport.BulkChange, error) {
		return c.ShiftAll(ctx, topic, q, by, o...)
	}}
}

func (b *bulkFlags) run(cmd *cobra.Command, servers *serverFlag, args []string, action bulkAction) error {
	query, err := b.parse(cmd)
	if err != nil {
		return err
	}
	if err := checkNotEmpty(cmd, "bulk-id"); err != nil {
		return usageError{err}
	}
	if len(args) > 1 || b.all != (query == client.PendingQuery{}) {
		return usagef("a bulk change takes no ID, and either --all or some of --key, --key-prefix, --tag, --from and --until")
	}
	// Not serverFlag.call: the question and the change may take any time.
	c, err := servers.connect(cmd)
	if err != nil {
		return err
	}
	defer c.Close()
	if !b.yes {
		if err := askBeforeBulkChange(cmd, c, args[0], query, action.verb); err != nil {
			return err
		}
	}
	options := []client.BulkOption{client.OnProgress(func(so transport.BulkChange) {
		cmd.PrintErrf("%s %d so far, too late for %d (--bulk-id %s)\n", action.outcome, so.Changed, so.TooLate, printable(so.ID))
	})}
	if b.id != "" {
		options = append(options, client.BulkID(b.id))
	}
	change, err := action.start(cmd.Context(), c, query, options...)
	return reportBulkChange(cmd, action.outcome, change, err)
}

// askBeforeBulkChange fails unless the answer is yes.
func askBeforeBulkChange(cmd *cobra.Command, c *client.Client, topic string, query client.PendingQuery, verb string) error {
	count, err := c.CountPending(cmd.Context(), topic, query)
	if err != nil {
		return err
	}
	return ask(cmd, fmt.Sprintf("%s %s of %s?", verb, plural(count, "pending message"), topic))
}

// bulkResult is the output of a bulk change.
type bulkResult struct {
	Outcome string    `json:"outcome"`
	BulkID  string    `json:"bulkId,omitempty"`
	Count   int64     `json:"count"`
	TooLate int64     `json:"tooLate"`
	Due     time.Time `json:"due,omitzero"`
	Error   string    `json:"error,omitempty"`
}

// reportBulkChange prints what came of a bulk change, and returns the command's error.
func reportBulkChange(cmd *cobra.Command, outcome string, change transport.BulkChange, err error) error {
	result := bulkResult{Outcome: outcome, BulkID: change.ID, Count: change.Changed, TooLate: change.TooLate, Due: change.Due}
	if err != nil {
		result.Outcome, result.Error = outcomeOf(err), err.Error()
		if errors.Is(err, client.ErrUnknown) {
			err = fmt.Errorf("%w; to finish it once, repeat the command with --bulk-id %s", err, change.ID)
		}
		if wantsJSON(cmd) {
			return cmp.Or(err, writeJSON(cmd.OutOrStdout(), result))
		}
		return err
	}
	text := outcome + " " + plural(change.Changed, "message")
	if !change.Due.IsZero() {
		text += ", due " + formatTime(change.Due)
	}
	if err := confirm(cmd, result, "%s; too late for %d", text, change.TooLate); err != nil || change.TooLate == 0 {
		return err
	}
	return fmt.Errorf("%w for %s, which had been delivered", client.ErrTooLate, plural(change.TooLate, "message"))
}
