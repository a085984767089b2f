package benchcmd

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/tminusmq/tminus/internal/load"
)

func writeProgress(w io.Writer, p load.Progress) {
	released := ""
	if p.Released > 0 {
		released = fmt.Sprintf(", %d released", p.Released)
	}
	fmt.Fprintf(w, "%s, %.0f s: %d acknowledged%s, %d received\n", p.Workload, p.Elapsed.Seconds(), p.Acknowledged, released, p.Received)
}

// writeTable writes a line for each thing that was measured, and then the checks.
func writeTable(out io.Writer, results []load.Result) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "WORKLOAD\tMEASURE\tMESSAGES/S\tP50 MS\tP99 MS\tP99.9 MS\tMAX MS")
	for _, r := range results {
		fmt.Fprintf(w, "%s\tsends\t%.0f\t%s\n", r.Workload, r.SendRate, percentiles(r.Latency))
		if r.DrainRate > 0 {
			fmt.Fprintf(w, "\tdrain\t%.0f\t-\t-\t-\t-\n", r.DrainRate)
		}
		if r.ConsumeRate > 0 {
			fmt.Fprintf(w, "\tconsuming\t%.0f\t-\t-\t-\t-\n", r.ConsumeRate)
		}
		if r.Lateness.Max != 0 {
			fmt.Fprintf(w, "\tlateness\t-\t%s\n", percentiles(r.Lateness))
		}
	}
	fmt.Fprintln(w, "\nWORKLOAD\tACKNOWLEDGED\tFAILED\tMISSING\tDUPLICATES\tDAMAGED\tEARLY")
	for _, r := range results {
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%d\t%d\n", r.Workload, r.Acknowledged, r.Failed, r.Missing, r.Duplicates, r.Damaged, r.Early)
	}
	for _, r := range results {
		if r.Failed > 0 {
			fmt.Fprintf(w, "%s: the first failure was %+q\n", r.Workload, r.FirstFailure)
		}
		if r.Spoilt != "" {
			fmt.Fprintf(w, "%s: the drain rate is in doubt: %s\n", r.Workload, r.Spoilt)
		}
	}
	return w.Flush()
}

func percentiles(p load.Percentiles) string {
	return fmt.Sprintf("%.2f\t%.2f\t%.2f\t%.2f", p.P50, p.P99, p.P999, p.Max)
}
