package report

import (
	"slices"

	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
)

// SDKColumn is one system's runs through the Java SDK.
type SDKColumn struct {
	System system.System
	Runs   []system.SDKRates
}

// SDK returns a table of the medians and ranges.
func SDK(setting record.Setting, columns []SDKColumn) string {
	header, sends, acks := []string{"Messages a second"}, []string{"Sent"}, []string{"Received and acknowledged"}
	for _, c := range columns {
		header = append(header, c.System.Label)
		sends = append(sends, c.spread(func(r system.SDKRates) float64 { return r.Sends }).String())
		acks = append(acks, c.spread(func(r system.SDKRates) float64 { return r.Acks }).String())
	}
	var p page
	p.heading("Through the Java SDK")
	p.setting(setting)
	p.table(header, [][]string{sends, acks})
	return p.String()
}

func (c SDKColumn) spread(get func(system.SDKRates) float64) (values spread) {
	for _, run := range c.Runs {
		values = append(values, get(run))
	}
	slices.Sort(values)
	return values
}
