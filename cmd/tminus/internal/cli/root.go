// Package cli is the command line of tminus: its commands, their output and
// their exit codes.
//
// A command's files are named after it, as send.go and send_input.go are. The
// others hold what commands share: arguments, connections and output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
)

const (
	exitFailed  = 1
	exitUsage   = 2
	exitUnknown = 3
	exitTooLate = 4
	exitNothing = 5
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tminus",
		Short: "A broker for delayed messages that speaks RocketMQ's protocol",
		Long: `A broker for delayed messages that speaks RocketMQ's protocol.

Exit codes:
  0  done
  1  it failed, or was refused
  2  the command line is wrong
  3  a change may or may not have been made
  4  too late: the message has been delivered
  5  there is no such message, schedule, topic or group, or the message was cancelled`,
		Example: `  tminus dev                                 # three nodes on this machine
  tminus send --after 10s --key order-17 orders "is it paid?"
  tminus message order-17                    # where is it?
  tminus consume --group billing orders`,
		Version:       thisRelease().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Running", newServeCommand(), newDevCommand(), newBenchCommand())
	section("Messages", newSendCommand(), newConsumeCommand(), newMessageCommand(), newPendingCommand(), newScheduleCommand(),
		newDeadLetterCommand(), newBacklogCommand(), newForecastCommand())
	section("The cluster", newStatusCommand(), newTopicCommand(), newGroupCommand(), newWebhookCommand(), newConfigCommand(),
		addAccessFlags(newDrainCommand()), newNodeCommand(), newBrokerCommand(), newClockCommand())
	section("Security", newUserCommand(), newCertsCommand())
	section("Data", newBackupCommand(), newRestoreCommand(), newResumeCommand(), newRecoverCommand(), newVerifyCommand(), newImportCommand())
	root.AddCommand(newVersionCommand())
	addSynonyms(root)
	addCompletion(root)
	return root
}

// Run executes the process's command line, reports its error and returns the
// exit code. The end of ctx asks the command for a clean stop.
func Run(ctx context.Context) int {
	root := newRootCommand()
	prepare(root)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	text := strings.Join(strings.FieldsFunc(err.Error(), func(r rune) bool { return r == '\n' || r == '\t' }), " ")
	_, ran := errors.AsType[runError](err)
	if _, misused := errors.AsType[usageError](err); misused || !ran {
		root.PrintErrf("tminus: %s (see '%s --help')\n", printable(text), cmd.CommandPath())
		return exitUsage
	}
	root.PrintErrf("tminus: %s\n", printable(text))
	switch {
	case errors.Is(err, client.ErrUnknown):
		return exitUnknown
	case errors.Is(err, client.ErrTooLate):
		return exitTooLate
	case errors.Is(err, client.ErrNotFound), errors.Is(err, client.ErrCancelled):
		return exitNothing
	default:
		return exitFailed
	}
}

// usageError is a mistake in the command line that a command itself noticed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// runError is an error from a command that ran. Cobra's own errors, which are
// all about the command line, have no type to know them by.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

// prepare has each command run with its dialer at hand, and marks its errors.
func prepare(cmd *cobra.Command) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := attachDialer(cmd); err != nil {
				return runError{err}
			}
			if err := work(cmd, args); err != nil {
				return runError{err}
			}
			return nil
		}
	}
	for _, child := range cmd.Commands() {
		prepare(child)
	}
}

// newParentCommand returns a command that only holds others, each of which talks to a
// cluster and can write JSON.
func newParentCommand(cmd *cobra.Command, children ...func(*serverFlag) *cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	servers := addServerFlag(cmd)
	addJSONFlag(cmd)
	for _, newChild := range children {
		cmd.AddCommand(newChild(servers))
	}
	return cmd
}
