package cli

import (
	"strings"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer"
)

func describeImport(p *page, r *importer.Report) {
	total, copied := r.Total(), "COPIED"
	if r.DryRun {
		copied = "TO COPY"
		p.line("Dry run: nothing was changed.")
	}
	p.line("Read RocketMQ's %s: %s", plural(len(r.Brokers), "broker"), strings.Join(r.Brokers, ", "))
	p.gap()
	p.row("TOPIC", "MESSAGES", "IN ROCKETMQ", copied, "LEFT", "IN TMINUS")
	total.Name = "(all)"
	for _, t := range append(r.Topics, total) {
		countsRow(p, t.Name, "queued", t.Queued)
		if t.Pending != (importer.Counts{}) {
			countsRow(p, t.Name, "pending", t.Pending)
		}
	}
	if len(r.Groups) > 0 {
		p.gap()
		p.row("GROUP", "TOPIC", "LAG IN ROCKETMQ", "LAG IN TMINUS")
		for _, g := range r.Groups {
			p.row(g.Name, g.Topic, number(g.LagInRocketMQ), number(g.LagInTminus))
		}
	}
	p.gap()
	if total.Recalled > 0 {
		p.line("Cancelled %s recalled in RocketMQ since the last import.", plural(total.Recalled, "timer"))
	}
	for _, note := range r.Notes {
		p.line("%s", note)
	}
	if len(r.Omissions) == 0 {
		p.line("Nothing is left behind.")
		return
	}
	p.line("Not carried:")
	for _, o := range r.Omissions {
		p.line("- %s: %s", o.What, o.Why)
	}
}

func countsRow(p *page, topic, kind string, c importer.Counts) {
	p.row(topic, kind, number(c.InRocketMQ), number(c.Copied), number(c.Left), number(c.InTminus))
}
