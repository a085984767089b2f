package cli

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

// page is text for people. Adjacent rows line up in columns, and no cell can
// steer the terminal or break out of its row.
type page struct {
	text strings.Builder
}

// row adds a row, in which an empty cell shows as a dash.
func (p *page) row(cells ...string) {
	for i, cell := range cells {
		if i > 0 {
			p.text.WriteByte('\t')
		}
		p.text.WriteString(cmp.Or(printable(cell), "-"))
	}
	p.text.WriteByte('\n')
}

// field adds a name and its value, unless that is empty.
func (p *page) field(name, value string) {
	if value != "" {
		p.row(name, value)
	}
}

func (p *page) line(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

// gap adds an empty line, after which columns start afresh.
func (p *page) gap() { p.row() }

func (p *page) writeTo(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, p.text.String()); err != nil {
		return err
	}
	return table.Flush()
}

func number[N int | int64 | uint64](n N) string { return fmt.Sprint(n) }

// queueName returns "3", or "broker-b/3" in a cluster of several Raft groups.
func queueName(broker string, id int) string { return path.Join(broker, number(id)) }

// plural returns "1 message" or "2 messages".
func plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// formatTime returns a time in the local zone, or nothing for the zero time.
func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(timeLayout)
}

// formatDuration returns a duration rounded to a few digits.
func formatDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return max(d, 0).Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	case d < day:
		return d.Round(time.Second).String()
	default:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	}
}

// age returns how long ago a time was, or nothing for the zero time.
func age(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return formatDuration(time.Since(t))
}

// addJSONFlag gives cmd, and the commands under it, the --json flag.
func addJSONFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().Bool("json", false, "write JSON, one object on each line")
}

func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag("json").Value.String() == "true" }

// show writes a command's result: as JSON if that was asked for, and else as
// describe puts it.
func show[T any](cmd *cobra.Command, result T, describe func(*page, T)) error {
	return showAll(cmd, []T{result}, func(p *page, _ []T) { describe(p, result) })
}

// showAll is like show for a list, whose JSON has a line for each item.
func showAll[T any](cmd *cobra.Command, items []T, describe func(*page, []T)) error {
	if !wantsJSON(cmd) {
		p := new(page)
		describe(p, items)
		return p.writeTo(cmd.OutOrStdout())
	}
	for _, item := range items {
		if err := writeJSON(cmd.OutOrStdout(), item); err != nil {
			return err
		}
	}
	return nil
}

// done is the JSON of a change that has no more to say than that it was made.
type done struct {
	Outcome string `json:"outcome"`
	Name    string `json:"name"`
}

// confirm writes the result of a change, which for people is one sentence.
func confirm[T any](cmd *cobra.Command, result T, format string, args ...any) error {
	return show(cmd, result, func(p *page, _ T) { p.line(format, args...) })
}
