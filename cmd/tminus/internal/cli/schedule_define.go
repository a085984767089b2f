package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// scheduleFlags are those that add and set share.
type scheduleFlags struct {
	schedule   client.Schedule
	start, end string
	properties []string
}

// fieldFlags gives the flag of each field but the body.
var fieldFlags = []struct {
	flag  string
	field transport.ScheduleField
}{
	{"every", transport.FieldEvery}, {"cron", transport.FieldCron}, {"zone", transport.FieldZone},
	{"start", transport.FieldStart}, {"end", transport.FieldEnd}, {"count", transport.FieldCount}, {"missed", transport.FieldMissed},
	{"tag", transport.FieldTag}, {"key", transport.FieldKeys}, {"property", transport.FieldProperties},
}

func addScheduleFlags(cmd *cobra.Command) *scheduleFlags {
	f, flags := new(scheduleFlags), cmd.Flags()
	s := &f.schedule
	flags.Var((*durationFlag)(&s.Every), "every", "send at an interval, such as 1s, 90m or 7d")
	flags.StringVar(&s.Cron, "cron", "", "send by a cron `EXPRESSION` of five fields, or six with the second first")
	flags.StringVar(&s.Zone, "zone", "", "the time `ZONE` of --cron, such as Europe/Berlin (default UTC)")
	flags.StringVar(&f.start, "start", "", "send nothing before a `TIME`, or a duration from now; intervals count from it")
	flags.StringVar(&f.end, "end", "", "send nothing after a `TIME`, or a duration from now")
	flags.Int64Var(&s.Count, "count", 0, "finish after `N` messages (default no limit)")
	flags.StringVar((*string)(&s.Missed), "missed", "", "`WHICH` of an outage's occurrences to send: all, latest or none (default all)")
	flags.StringVarP(&s.Tag, "tag", "t", "", "a `TAG` for consumers to filter by")
	flags.StringArrayVarP(&s.Keys, "key", "k", nil, "a business `KEY` to find the messages by; may be repeated")
	flags.StringArrayVarP(&f.properties, "property", "p", nil, "a property, as `NAME=VALUE`; may be repeated")
	return f
}

// parse returns the schedule, and the fields that were given.
func (f *scheduleFlags) parse(cmd *cobra.Command, name string) (s client.Schedule, given []transport.ScheduleField, err error) {
	s = f.schedule
	s.Name, s.Properties = name, map[string]string{}
	if err := checkNotEmpty(cmd, "cron", "zone", "start", "end", "missed", "tag"); err != nil {
		return s, nil, err
	}
	now := time.Now().Truncate(time.Millisecond)
	if zone, err := time.LoadLocation(s.Zone); err == nil && s.Zone != "" { // the broker refuses one that is unknown
		now = now.In(zone)
	}
	if f.start != "" {
		if s.Start, err = parseTimeOrDelay(f.start, now); err != nil {
			return s, nil, fmt.Errorf("--start: %w", err)
		}
	}
	if f.end != "" {
		if s.End, err = parseTimeOrDelay(f.end, now); err != nil {
			return s, nil, fmt.Errorf("--end: %w", err)
		}
	}
	for _, property := range f.properties {
		name, value, ok := strings.Cut(property, "=")
		if !ok {
			return s, nil, fmt.Errorf("--property %.40q is not NAME=VALUE", property)
		}
		s.Properties[name] = value
	}
	for _, pair := range fieldFlags {
		if cmd.Flags().Changed(pair.flag) {
			given = append(given, pair.field)
		}
	}
	return s, given, transport.CheckScheduleName(name)
}

func newScheduleAddCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add [flags] NAME TOPIC BODY",
		Short: "Add a schedule",
		Long: `Add a schedule that sends BODY to TOPIC. Give either --every or --cron.

Each occurrence enters the topic once, and never early. If the very same schedule
exists, nothing changes, so a script may repeat this.

A --start or --end that has no zone is in that of --zone, or else local.`,
		Example: `  tminus schedule add tick --every 1s ticks "tick"
  tminus schedule add invoices --cron '0 6 L * *' --zone America/New_York --count 12 billing "month end"`,
		Args: takes("NAME", "TOPIC", "BODY"),
	}
	flags := addScheduleFlags(cmd)
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		s, _, err := flags.parse(cmd, args[0])
		if err != nil {
			return usageError{err}
		}
		if cmd.Flags().Changed("every") == cmd.Flags().Changed("cron") {
			return usagef("give either --every or --cron")
		}
		s.Topic, s.Body = args[1], []byte(args[2])
		report, err := c.AddSchedule(ctx, s)
		if err != nil {
			return err
		}
		return confirmSchedule(cmd, report)
	})
	return cmd
}

// clearable are the fields that a schedule can do without.
var clearable = []transport.ScheduleField{
	transport.FieldZone, transport.FieldStart, transport.FieldEnd, transport.FieldCount,
	transport.FieldTag, transport.FieldKeys, transport.FieldProperties,
}

func newScheduleSetCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set [flags] NAME [BODY]",
		Short: "Change a schedule's times or its message",
		Long: `Change a schedule's times or its message. What is not given stays as it is, and
so do its counts and a pause. --key and --property replace all keys or all properties.`,
		Example: `  tminus schedule set standup --cron '30 9 * * MON-FRI'
  tminus schedule set standup --clear end "stand-up, in the new room"`,
		Args: takes("NAME", "[BODY]"),
	}
	flags := addScheduleFlags(cmd)
	cleared := cmd.Flags().StringSlice("clear", nil, "remove a `FIELD`: zone, start, end, count, tag, keys or properties")
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		s, fields, err := flags.parse(cmd, args[0])
		if err != nil {
			return usageError{err}
		}
		for _, name := range *cleared {
			field := transport.ScheduleField(name)
			if !slices.Contains(clearable, field) || slices.Contains(fields, field) {
				return usagef("--clear %.40q is not one of %v, or is given twice", name, clearable)
			}
			fields = append(fields, field)
		}
		if len(args) > 1 {
			s.Body, fields = []byte(args[1]), append(fields, transport.FieldBody)
		}
		if len(fields) == 0 {
			return usagef("nothing to change is given")
		}
		report, err := c.SetSchedule(ctx, s, fields...)
		if err != nil {
			return err
		}
		return confirmSchedule(cmd, report)
	})
	return cmd
}

func confirmSchedule(cmd *cobra.Command, r transport.ScheduleReport) error {
	text := fmt.Sprintf("schedule %s is %s", r.Name, describeState(r))
	if len(r.Next) > 0 {
		text += "; next at " + formatIn(r, r.Next[0])
	}
	return confirm(cmd, r.WithText(), "%s", text)
}
