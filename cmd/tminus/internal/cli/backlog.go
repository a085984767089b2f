package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// barWidth is the length of the longest bar in a forecast.
const barWidth = 40

// backlog is the output of "tminus backlog".
type backlog struct {
	Levels  []transport.LevelStatus `json:"levels"`
	Timers  transport.Backlog       `json:"timers"`
	Limited bool                    `json:"limited,omitempty"` // to the caller's topics
}

func backlogOf(s *transport.Status) backlog { return backlog{s.Levels, s.Timers, s.Limited} }

func newBacklogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backlog [flags]",
		Short: "Count the delayed messages of each level, and the timers",
		Long: `Count the delayed messages of each level, and the timers: those with a time of their
own. OVERDUE is how long the first has been due, by this machine's clock.`,
		Example: `  tminus backlog
  tminus backlog --json | jq .timers.pending`,
		Args: takes(),
	}
	addJSONFlag(cmd)
	cmd.RunE = addServerFlag(cmd).run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, _ []string) error {
		status, err := c.Status(ctx)
		if err != nil {
			return err
		}
		if !status.Ready {
			cmd.PrintErrln(printable(headline(status)), "Nothing is delivered meanwhile.")
		}
		err = show(cmd, backlogOf(status), describeBacklog)
		if i := slices.IndexFunc(status.Brokers, func(b transport.BrokerStatus) bool { return !b.Up }); i >= 0 && len(status.Brokers) > 1 {
			return cmp.Or(err, errIncomplete(status.Brokers[i].Name))
		}
		return err
	})
	return cmd
}

func describeBacklog(p *page, b backlog) {
	row := func(name, delay string, b transport.Backlog) {
		var overdue string
		if b.NextDue.Before(time.Now()) {
			overdue = age(b.NextDue)
		}
		p.row(name, delay, number(b.Pending), number(b.Delivered), number(b.Cancelled), formatTime(b.NextDue), overdue)
	}
	p.row("LEVEL", "DELAY", "PENDING", "DELIVERED", "CANCELLED", "NEXT DUE", "OVERDUE")
	for _, level := range b.Levels {
		row(number(level.Level), cmp.Or(level.Delay, "removed"), level.Backlog)
	}
	row("timers", "any", b.Timers)
	if b.Limited {
		p.gap()
		p.line("This counts only the topics that you have a right to.")
	}
}

func newForecastCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forecast [flags] [TOPIC]",
		Short: "Chart what falls due over the next minute, hour or day",
		Long: `Chart how many pending messages fall due, in one topic or in all.

The broker counts up to 500,000 messages one by one, and estimates the rest. An
estimate is marked with ~. "tminus pending count" is always exact.`,
		Example: `  tminus forecast
  tminus forecast --over 1d --buckets 24 orders`,
		Args: takes("[TOPIC]"),
	}
	over := durationFlag(time.Hour)
	cmd.Flags().Var(&over, "over", "how far to look ahead, such as 1m, 1h or 1d")
	buckets := cmd.Flags().Int("buckets", 12, "divide that time into `N` parts")
	addJSONFlag(cmd)
	cmd.RunE = addServerFlag(cmd).run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		if *buckets < 1 || *buckets > transport.MaxForecastBuckets || time.Duration(over) < time.Second {
			return usagef("--buckets must be 1 to %d, and --over at least 1s", transport.MaxForecastBuckets)
		}
		step := (time.Duration(over) / time.Duration(*buckets)).Round(time.Millisecond)
		forecast, err := c.Forecast(ctx, strings.Join(args, ""), step, *buckets)
		if err != nil {
			return err
		}
		return show(cmd, forecast, describeForecast)
	})
	return cmd
}

func describeForecast(p *page, f transport.Forecast) {
	most := max(f.Overdue.Count, 1)
	for _, b := range f.Buckets {
		most = max(most, b.Count)
	}
	row := func(in string, b transport.Bucket) {
		count := number(b.Count)
		if b.Estimated {
			count = "~" + count
		}
		// Rounding up gives even one message a bar.
		p.row(in, formatTime(b.From), count, strings.Repeat("#", int((b.Count*barWidth+most-1)/most)))
	}
	p.row("IN", "FROM", "MESSAGES", "SHARE")
	row("overdue", f.Overdue)
	for _, b := range f.Buckets {
		row(formatDuration(b.From.Sub(f.Now)), b)
	}
}
