package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/internal/duration"
)

// takes checks a command's arguments. Names in brackets are optional.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return fmt.Errorf("%.40q is one argument too many; put quotes around text that has spaces", args[len(names)])
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("%s is missing", names[len(args)])
		default:
			return nil
		}
	}
}

// checkNotEmpty refuses a flag that is given with no value. An unset shell
// variable must not make a delayed message prompt, or widen a selection.
func checkNotEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

const day = 24 * time.Hour

// parseTime reads an ISO 8601 date and time. One without a zone is in local,
// and is refused if the clocks there show it twice or never.
func parseTime(text string, local *time.Location) (time.Time, error) {
	normal := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, clock := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
			if t, err := time.Parse(clock+zone, normal); err == nil {
				return t, nil
			}
		}
		if wall, err := time.Parse(clock, normal); err == nil {
			return resolveLocal(text, wall, local)
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time such as 2027-01-31T09:00:00+01:00, or 2027-01-31T09:00 in local time", text)
}

// parseTimeOrDelay reads a time, or a duration that counts from now.
func parseTimeOrDelay(text string, now time.Time) (time.Time, error) {
	if strings.ContainsAny(text, "-:/") {
		return parseTime(text, now.Location())
	}
	d, err := duration.Parse(text)
	return now.Add(d), err
}

// resolveLocal finds the one instant at which local's clocks show wall.
func resolveLocal(text string, wall time.Time, local *time.Location) (time.Time, error) {
	var instants []time.Time
	for _, near := range []time.Duration{-day, day} {
		_, offset := wall.Add(near).In(local).Zone()
		instant := wall.Add(-time.Duration(offset) * time.Second).In(local)
		if _, actual := instant.Zone(); actual == offset && !slices.ContainsFunc(instants, instant.Equal) {
			instants = append(instants, instant)
		}
	}
	switch len(instants) {
	case 0:
		return time.Time{}, fmt.Errorf("%q does not exist in local time, as the clocks go forward then; add a zone, or choose another time", text)
	case 1:
		return instants[0], nil
	default:
		return time.Time{}, fmt.Errorf("%q comes twice in local time, as the clocks go back then; write %s or %s",
			text, instants[0].Format(time.RFC3339), instants[1].Format(time.RFC3339))
	}
}

// durationFlag is a flag's value that accepts days.
type durationFlag time.Duration

func (d *durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string {
	if *d == 0 {
		return "0" // by which the help knows to show no default
	}
	return time.Duration(*d).String()
}

func (d *durationFlag) Set(text string) error {
	parsed, err := duration.Parse(text)
	*d = durationFlag(parsed)
	return err
}
