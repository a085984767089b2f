package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func newScheduleListCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [flags]",
		Short: "List the schedules in order of name",
		Example: `  tminus schedule list
  tminus schedule list --topic reminders --prefix user-7 --json`,
		Args: takes(),
	}
	var query client.ScheduleQuery
	cmd.Flags().StringVar(&query.Topic, "topic", "", "only those that send to a `TOPIC`")
	cmd.Flags().StringVar(&query.Prefix, "prefix", "", "only those whose names begin with `TEXT`")
	limit := cmd.Flags().UintP("limit", "n", 0, "stop after `N` schedules (default all)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkNotEmpty(cmd, "topic", "prefix"); err != nil {
			return usageError{err}
		}
		// Not serverFlag.call: a long list may take any time, and the client limits the wait for each page.
		c, err := servers.connect(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		return allowingPartial(cmd.Context(), func(ctx context.Context) error { return listSchedules(ctx, c, cmd, query, *limit) })
	}
	return cmd
}

// listSchedules writes a table for each page, so that a long list can stream.
func listSchedules(ctx context.Context, c *client.Client, cmd *cobra.Command, query client.ScheduleQuery, limit uint) error {
	var table []transport.ScheduleReport
	var count uint
	for report, err := range c.ListSchedules(ctx, query) {
		if err != nil {
			return err
		}
		if len(table) == transport.MaxSchedulePage {
			if err := showAll(cmd, table, describeSchedules); err != nil {
				return err
			}
			table = table[:0]
		}
		table = append(table, report)
		count++
		if count == limit {
			break
		}
	}
	return showAll(cmd, table, describeSchedules)
}

func describeSchedules(p *page, all []transport.ScheduleReport) {
	p.row("SCHEDULE", "TOPIC", "WHEN", "STATE", "NEXT", "SENT", "SKIPPED", "BROKER")
	for _, r := range all {
		var next string
		if len(r.Next) > 0 {
			next = formatIn(r, r.Next[0])
		}
		p.row(r.Name, r.Topic, describeTiming(r), string(r.State), next, number(r.Sent), number(r.Skipped), r.Broker)
	}
}

func newScheduleShowCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:     "show [flags] NAME",
		Short:   "Show a schedule and its next five times",
		Example: "  tminus schedule show standup",
		Args:    takes("NAME"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			report, err := c.Schedule(ctx, args[0])
			if err != nil {
				return err
			}
			return show(cmd, report.WithText(), func(p *page, _ transport.TextScheduleReport) { describeSchedule(p, report) })
		}),
	}
}

func describeSchedule(p *page, r transport.ScheduleReport) {
	p.field("schedule", r.Name)
	p.field("topic", r.Topic)
	p.field("when", describeTiming(r))
	p.field("start", formatIn(r, r.Start))
	p.field("end", formatIn(r, r.End))
	p.field("missed", string(r.Missed))
	p.field("state", describeState(r))
	p.field("broker", r.Broker)
	if r.Count > 0 {
		p.field("sent", fmt.Sprintf("%d of %d", r.Sent, r.Count))
	} else {
		p.field("sent", number(r.Sent))
	}
	p.field("skipped", number(r.Skipped))
	p.field("last", formatIn(r, r.Last))
	for _, t := range r.Next {
		p.field("next", formatIn(r, t))
	}
	p.field("tag", r.Tag)
	p.field("keys", strings.Join(r.Keys, " "))
	for _, name := range slices.Sorted(maps.Keys(r.Properties)) {
		p.field("property", name+"="+r.Properties[name])
	}
	p.field("body", string(r.Body))
}

func describeTiming(r transport.ScheduleReport) string {
	if r.Cron == "" {
		return "every " + r.Every.String()
	}
	return r.Cron + " in " + cmp.Or(r.Zone, "UTC")
}

func describeState(r transport.ScheduleReport) string {
	if r.Reason == "" {
		return string(r.State)
	}
	return fmt.Sprintf("%s (%s)", r.State, r.Reason)
}

// formatIn is formatTime in the zone of a schedule's cron expression, if it has one.
func formatIn(r transport.ScheduleReport, t time.Time) string {
	zone, err := time.LoadLocation(r.Zone)
	if r.Cron == "" || t.IsZero() || err != nil {
		return formatTime(t)
	}
	return t.In(zone).Format(timeLayout)
}
