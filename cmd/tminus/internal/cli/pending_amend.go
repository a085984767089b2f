package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/duration"
)

func newPendingCancelCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel [flags] TOPIC [ID]",
		Short: "Cancel a delayed message, all that have a key, or any number in bulk",
		Long: `Cancel a delayed message, or all that have a key.

The answer is final. On exit code 0 the messages will never be delivered, also if
they were cancelled before. On 4 it is too late: the message has been delivered.` + bulkHelp,
		Example: `  tminus pending cancel orders 6C24DEC39EA624DB44DF0000A786734E
  tminus pending cancel --key order-17 orders
  tminus pending cancel --key-prefix tenant-a/ --yes orders`,
		Args: takes("TOPIC", "[ID]"),
	}
	bulk := addBulkFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if bulk.wanted(cmd) {
			return bulk.run(cmd, servers, args, bulkCancel(args[0]))
		}
		which, err := selectorOf(args[1:], bulk.key)
		if err != nil {
			return err
		}
		return servers.call(cmd, func(ctx context.Context, c *client.Client) error {
			count, err := c.Cancel(ctx, args[0], which)
			return reportAmendment(cmd, amendment{Outcome: "cancelled", Count: count}, explainMiss(ctx, c, args[0], args[1:], bulk.key, err))
		})
	}
	return cmd
}

func newPendingMoveCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move [flags] TOPIC [ID]",
		Short: "Give another time to a delayed message, all that have a key, or any number in bulk",
		Long: `Give a delayed message, or all that have a key, another time.

The answer is final. On exit code 0 the messages are due at the new time, under the
same ids. On 4 it is too late: the message has been delivered.` + bulkHelp,
		Example: `  tminus pending move --after 1d --key order-17 orders
  tminus pending move --now orders 6C24DEC39EA624DB44DF0000A786734E
  tminus pending move --by 2h --tag reminder --until 1d orders`,
		Args: takes("TOPIC", "[ID]"),
	}
	flags, bulk := cmd.Flags(), addBulkFlags(cmd)
	after := flags.String("after", "", "to a `DURATION` from now, such as 30s, 90m or 1d12h")
	at := flags.String("at", "", "to a `TIME` such as 2027-01-01T09:00:00+01:00; local if it has no zone")
	now := flags.Bool("now", false, "deliver at once")
	by := flags.String("by", "", "shift each by a `DURATION` such as 2h or -1d, as a bulk change")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNotEmpty(cmd, "after", "at", "by"); err != nil {
			return usageError{err}
		}
		if *by != "" {
			shift, err := duration.ParseSigned(*by)
			if *after != "" || *at != "" || *now {
				err = errOneTime
			}
			if err != nil {
				return usageError{err}
			}
			return bulk.run(cmd, servers, args, bulkShift(args[0], shift))
		}
		to, err := parseWhen(*after, *at, *now)
		if err != nil {
			return usageError{err}
		}
		if err := warnOfPastTime(cmd, *at, !bulk.wanted(cmd) && isAttended(cmd)); err != nil {
			return err
		}
		if bulk.wanted(cmd) {
			return bulk.run(cmd, servers, args, bulkMove(args[0], to))
		}
		which, err := selectorOf(args[1:], bulk.key)
		if err != nil {
			return err
		}
		return servers.call(cmd, func(ctx context.Context, c *client.Client) error {
			moved, err := c.Move(ctx, args[0], which, to)
			err = explainMiss(ctx, c, args[0], args[1:], bulk.key, err)
			return reportAmendment(cmd, amendment{Outcome: "moved", Count: moved.Count, Due: moved.Due}, err)
		})
	}
	return cmd
}

// warnOfPastTime is for a move, which cannot be taken back once the messages are delivered.
func warnOfPastTime(cmd *cobra.Command, at string, mayAsk bool) error {
	if t, err := parseTime(at, time.Local); err == nil && t.Before(time.Now()) {
		warning := formatTime(t) + " has passed, so what is moved is delivered now."
		if mayAsk {
			return ask(cmd, warning+" Go on?")
		}
		cmd.PrintErrln(warning)
	}
	return nil
}

func selectorOf(id []string, key string) (client.Selector, error) {
	switch {
	case len(id) == 0 && key != "":
		return client.ByKey(key), nil
	case len(id) == 1 && id[0] != "" && key == "":
		return client.ByID(id[0]), nil
	default:
		return client.Selector{}, usagef("give either an ID or --key, or the flags of a bulk change")
	}
}

var errOneTime = errors.New("give exactly one of --after, --at, --now and --by")

func parseWhen(after, at string, now bool) (client.When, error) {
	switch {
	case after != "" && at == "" && !now:
		d, err := duration.Parse(after)
		return client.After(d), err
	case after == "" && at != "" && !now:
		t, err := parseTime(at, time.Local)
		return client.At(t), err
	case after == "" && at == "" && now:
		return client.After(0), nil
	default:
		return nil, errOneTime
	}
}

// amendment is the output of a cancel or a move.
type amendment struct {
	Outcome string    `json:"outcome"`
	Count   int       `json:"count"`
	Due     time.Time `json:"due,omitzero"`
	Error   string    `json:"error,omitempty"`
}

// reportAmendment prints what came of a cancel or a move, and returns the command's error.
func reportAmendment(cmd *cobra.Command, a amendment, err error) error {
	w := cmd.OutOrStdout()
	if err != nil {
		a = amendment{Outcome: outcomeOf(err), Error: err.Error()}
	}
	var writeErr error
	switch {
	case wantsJSON(cmd):
		writeErr = writeJSON(w, a)
	case err != nil:
	case a.Count == 0:
		_, writeErr = fmt.Fprintln(w, "already cancelled")
	case a.Due.IsZero():
		_, writeErr = fmt.Fprintln(w, a.Outcome, plural(a.Count, "message"))
	default:
		_, writeErr = fmt.Fprintf(w, "%s %s, due %s\n", a.Outcome, plural(a.Count, "message"), a.Due.Format(timeLayout))
	}
	return cmp.Or(err, writeErr)
}

func outcomeOf(err error) string {
	switch {
	case errors.Is(err, client.ErrUnknown):
		return "unknown"
	case errors.Is(err, client.ErrTooLate):
		return "too late"
	case errors.Is(err, client.ErrCancelled):
		return "cancelled"
	case errors.Is(err, client.ErrNotFound):
		return "not found"
	default:
		return "refused"
	}
}
