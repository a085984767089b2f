package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/load"
)

// comparison is the systems that have been measured.
type comparison struct {
	columns []system.System
	records map[system.Name]*record.System
}

func newComparison(records map[system.Name]*record.System) comparison {
	measured := slices.DeleteFunc(slices.Clone(system.All), func(s system.System) bool { return records[s.Name] == nil })
	return comparison{measured, records}
}

func (c comparison) label(name system.Name) string {
	return c.columns[slices.IndexFunc(c.columns, func(s system.System) bool { return s.Name == name })].Label
}

func (c comparison) write(p *page) {
	p.setting(c.records[c.columns[0].Name].Setting)
	var verdicts [][]string
	for _, t := range targets {
		if row := c.judge(t); row != nil {
			verdicts = append(verdicts, row)
		}
	}
	if len(verdicts) > 0 {
		p.heading("Against the targets")
		p.paragraph("Each ratio is tminus's figure over the other's in the same round. The table gives their median and their range.")
		p.table([]string{"Figure", "Against", "Ratio", "Pairs", "Target", "Outcome"}, verdicts)
	}

	p.heading("All figures")
	p.paragraph("Each is the median of the runs, with their range. RocketMQ ran minutes after the others, so compare by the ratios. " +
		"tminus's rate of draining a level is capped by the pace at which the messages came due.")
	c.writeFigures(p, func(f figure) string { return f.title + ", " + f.unit }, func(f figure, r *record.System) string { return f.of(r).String() })

	p.heading("Share of the disk")
	p.paragraph("Three copies of each body, over what the disk wrote just before the systems started.")
	c.writeFigures(p, func(f figure) string { return f.title }, diskShare)

	c.writeRuns(p)
}

// writeFigures writes a row for each figure that some system has a cell for.
func (c comparison) writeFigures(p *page, title func(figure) string, cell func(figure, *record.System) string) {
	header := []string{"Figure"}
	for _, s := range c.columns {
		header = append(header, s.Label)
	}
	var rows [][]string
	for _, f := range figures {
		row := []string{title(f)}
		for _, s := range c.columns {
			row = append(row, cell(f, c.records[s.Name]))
		}
		if slices.ContainsFunc(row[1:], func(text string) bool { return text != "-" }) {
			rows = append(rows, row)
		}
	}
	p.table(header, rows)
}

func diskShare(f figure, r *record.System) string {
	values := f.of(r)
	if len(values) == 0 || f.writtenBytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*values.median()*float64(nodes*f.writtenBytes)/r.Disk.BytesPerSecond)
}

func (c comparison) writeRuns(p *page) {
	var runs, checks [][]string
	var remarks []string
	for _, s := range c.columns {
		r := c.records[s.Name]
		runs = append(runs, []string{
			s.Label, cmp.Or(r.Version, "-"), r.Taken.Format("2006-01-02 15:04"), fmt.Sprintf("%d of %s", len(r.Rounds), r.Duration),
			number(r.Disk.BytesPerSecond / (1 << 20)), number(r.Disk.FsyncMillis), s.Flush,
		})
		var sum load.Tally
		for i, round := range r.Rounds {
			problems := slices.Clone(round.Failures)
			for _, result := range round.Results {
				sum = add(sum, result.Tally)
				if result.Spoilt != "" {
					problems = append(problems, fmt.Sprintf("%s does not count: %s", result.Workload, result.Spoilt))
				}
			}
			for _, problem := range problems {
				remarks = append(remarks, fmt.Sprintf("%s, run %d: %s.", s.Label, i+1, problem))
			}
		}
		checks = append(checks, append([]string{s.Label}, tallyCells(sum)...))
	}
	p.heading("The runs")
	p.table([]string{"System", "Version", "Started", "Runs", "Disk, MiB/s", "fsync, ms", "Flush rule"}, runs)
	p.table(append([]string{"System"}, tallyHeader...), checks)
	for _, remark := range remarks {
		p.paragraph("%s", remark)
	}
}

var tallyHeader = []string{"Acknowledged", "Failed sends", "Missing", "Duplicates", "Damaged", "Early"}

func tallyCells(t load.Tally) []string {
	return []string{count(t.Acknowledged), count(t.Failed), count(t.Missing), count(t.Duplicates), count(t.Damaged), count(t.Early)}
}

func add(a, b load.Tally) load.Tally {
	return load.Tally{
		Acknowledged: a.Acknowledged + b.Acknowledged, Failed: a.Failed + b.Failed, Missing: a.Missing + b.Missing,
		Duplicates: a.Duplicates + b.Duplicates, Damaged: a.Damaged + b.Damaged, Early: a.Early + b.Early,
	}
}
