package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func newScheduleCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "schedule",
		Short: "Send a message at an interval, or by a cron expression",
		Example: `  tminus schedule add tick --every 1s ticks "tick"
  tminus schedule add standup --cron '0 9 * * MON-FRI' --zone Europe/Berlin reminders "stand-up"
  tminus schedule show standup`,
	}, newScheduleAddCommand, newScheduleListCommand, newScheduleShowCommand, newScheduleSetCommand,
		newSchedulePauseCommand, newScheduleResumeCommand, newScheduleRunCommand, newScheduleDeleteCommand)
}

// scheduleAction makes cmd a change that takes only a name, and says when it is done.
func scheduleAction(servers *serverFlag, cmd *cobra.Command, outcome string, act func(*client.Client, context.Context, string) error) *cobra.Command {
	cmd.Args = takes("NAME")
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		if err := act(c, ctx, args[0]); err != nil {
			return err
		}
		return confirm(cmd, done{outcome, args[0]}, "schedule %s is %s", args[0], outcome)
	})
	return cmd
}

func newSchedulePauseCommand(servers *serverFlag) *cobra.Command {
	return scheduleAction(servers, &cobra.Command{
		Use:     "pause [flags] NAME",
		Short:   "Stop a schedule until it is resumed",
		Example: "  tminus schedule pause standup",
	}, "paused", (*client.Client).PauseSchedule)
}

func newScheduleResumeCommand(servers *serverFlag) *cobra.Command {
	return scheduleAction(servers, &cobra.Command{
		Use:     "resume [flags] NAME",
		Short:   "End a pause, and count what fell due in it as skipped",
		Example: "  tminus schedule resume standup",
	}, "resumed", (*client.Client).ResumeSchedule)
}

func newScheduleDeleteCommand(servers *serverFlag) *cobra.Command {
	return scheduleAction(servers, &cobra.Command{
		Use:     "delete [flags] NAME",
		Short:   "Delete a schedule; what it has sent stays",
		Example: "  tminus schedule delete standup",
	}, "gone", (*client.Client).DeleteSchedule)
}

func newScheduleRunCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "run [flags] NAME",
		Short: "Send a schedule's message once, now",
		Long: `Send a schedule's message once, now, even if it is paused or finished. Its times
and its counts stay as they are.`,
		Example: "  tminus schedule run standup",
		Args:    takes("NAME"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			id, err := c.RunSchedule(ctx, args[0])
			if err != nil {
				return err
			}
			return confirm(cmd, transport.ScheduleReceipt{ID: id}, "sent %s", id)
		}),
	}
}
