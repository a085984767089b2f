package report

import (
	"fmt"
	"strings"

	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
)

// The chart's layout, in pixels.
const (
	panelColumns = 2
	panelWidth   = 440
	labelWidth   = 175
	barsWidth    = 185
	titleHeight  = 46
	rowHeight    = 22
	barHeight    = 14
	margin       = 16
	footHeight   = 26
)

// bestDrain is the figure that the chart gives each system for draining.
var bestDrain = figure{title: "Draining messages that are all due", unit: perSecond, read: func(r record.Round) (float64, bool) {
	timers, _ := timerDrain.read(r)
	levels, _ := levelDrain.read(r)
	return max(timers, levels), max(timers, levels) > 0
}}

var panels = []figure{sends, bestDrain, lateP50, lateP99, serial, nodeMemory}

// chart draws a panel of bars for each headline figure. Every scale starts at zero.
func (c comparison) chart() string {
	panelHeight := titleHeight + rowHeight*len(c.columns) + margin
	width := 2*margin + panelColumns*panelWidth
	height := margin + (len(panels)+panelColumns-1)/panelColumns*panelHeight + footHeight

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" role="img" `+
		`font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">`+"\n", width, height)
	svg.WriteString("<title>tminus beside RocketMQ and NATS</title>\n" + `<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	for i, f := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n", margin+i%panelColumns*panelWidth, margin+i/panelColumns*panelHeight)
		c.drawPanel(&svg, f)
		svg.WriteString("</g>\n")
	}
	fmt.Fprintf(&svg, `<text x="%d" y="%d" font-size="12" fill="#59636e">Three nodes and the client on %d cores, 1 KiB messages. `+
		`Bars are medians, lines are ranges. Pale bars acknowledge before fsync.</text>`+"\n</svg>\n",
		margin, height-margin, c.records[c.columns[0].Name].Machine.Cores)
	return svg.String()
}

func (c comparison) drawPanel(svg *strings.Builder, f figure) {
	better := "lower"
	if f.higherIsBetter() {
		better = "higher"
	}
	fmt.Fprintf(svg, `<text y="14" font-size="15" font-weight="bold">%s</text>`+"\n", f.title)
	fmt.Fprintf(svg, `<text y="32" font-size="12" fill="#59636e">%s; %s is better</text>`+"\n", f.unit, better)
	var most float64
	for _, s := range c.columns {
		if values := f.of(c.records[s.Name]); len(values) > 0 {
			most = max(most, values[len(values)-1])
		}
	}
	x := func(value float64) float64 { return labelWidth + max(value, 0)/most*barsWidth }
	middle := titleHeight + barHeight/2
	for _, s := range c.columns {
		values := f.of(c.records[s.Name])
		if len(values) == 0 {
			continue
		}
		low, high := x(values[0]), x(values[len(values)-1])
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, middle+4, s.Label)
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`,
			labelWidth, middle-barHeight/2, max(x(values.median())-labelWidth, 1), barHeight, colour(s.Name))
		fmt.Fprintf(svg, `<path d="M%.1f %dH%.1f" stroke="#1f2328"/>`, low, middle, high)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", high+6, middle+4, number(values.median()))
		middle += rowHeight
	}
}

func colour(name system.Name) string {
	switch name {
	case system.Tminus:
		return "#2f81f7"
	case system.Release, system.NATSFsync:
		return "#818b98"
	default:
		return "#d1d9e0"
	}
}
