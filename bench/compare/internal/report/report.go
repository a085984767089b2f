// Package report turns records into Markdown and one chart.
package report

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tminusmq/tminus/bench/compare/internal/record"
)

const chartFile = "performance.svg"

// The figures of a page stand between these lines.
const (
	beginMark = "<!-- The figures below are written by bench/compare. -->\n"
	endMark   = "<!-- The figures end here. -->\n"
)

// Report is the figures of some records.
type Report struct {
	Text  string // Markdown; empty if there are no records
	Chart string // SVG; empty if no systems were compared
}

// New writes a section for each kind of record that there is.
func New(all record.All) Report {
	var r Report
	var p page
	if c := newComparison(all.Systems); len(c.columns) > 0 {
		r.Chart = c.chart()
		p.paragraph("![Rates, lateness and memory of each system](%s)", chartFile)
		c.write(&p)
	}
	if all.Growth != nil {
		writeGrowth(&p, all.Growth)
	}
	if all.Steady != nil {
		writeSteady(&p, all.Steady)
	}
	r.Text = p.String()
	return r
}

// Write puts report.md and the chart in dir.
func (r Report) Write(dir string) error { return r.writeAs(filepath.Join(dir, "report.md"), r.Text) }

// Publish replaces the figures of a page, and puts the chart beside it.
func (r Report) Publish(path string) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, begins := strings.Cut(string(old), beginMark)
	_, after, ends := strings.Cut(rest, endMark)
	if !begins || !ends {
		return fmt.Errorf("%s has no place for figures; it needs the lines %q and %q", path, beginMark, endMark)
	}
	return r.writeAs(path, before+beginMark+"\n"+r.Text+endMark+after)
}

func (r Report) writeAs(path, text string) error {
	err := os.WriteFile(path, []byte(text), 0o644)
	if r.Chart != "" {
		err = errors.Join(err, os.WriteFile(filepath.Join(filepath.Dir(path), chartFile), []byte(r.Chart), 0o644))
	}
	return err
}

// page is Markdown that is being written.
type page struct{ strings.Builder }

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

func (p *page) heading(title string) { p.paragraph("### %s", title) }

// table writes rows under a header, or nothing if there are none.
func (p *page) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(p, "| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat(" --- |", len(header)))
	for _, row := range rows {
		fmt.Fprintf(p, "| %s |\n", strings.Join(row, " | "))
	}
	fmt.Fprintln(p)
}

// setting says where and when a record was taken.
func (p *page) setting(s record.Setting) {
	m := s.Machine
	p.paragraph("Measured on %s: %d cores of %s, %.0f GiB of memory, %s.", s.Taken.Format("2006-01-02"), m.Cores, m.CPU, m.MemoryGiB, m.Go)
}

// number writes three significant digits, which is more than runs agree on.
func number(x float64) string {
	if x == 0 {
		return "0"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	if math.Abs(rounded) >= 100 {
		return count(int64(rounded))
	}
	return strconv.FormatFloat(rounded, 'f', min(2, 2-int(math.Floor(math.Log10(math.Abs(rounded))))), 64)
}

// count writes a whole number with commas.
func count(n int64) string {
	switch {
	case n < 0:
		return "-" + count(-n)
	case n < 1000:
		return strconv.FormatInt(n, 10)
	default:
		return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
	}
}
