// Package stats has the exact percentiles of benchmarks and fault reports.
package stats

import (
	"math"
	"slices"
	"time"
)

// Sample is a set of durations in ascending order.
type Sample []time.Duration

// Sorted returns a sample of durations, which it leaves as they are.
func Sorted(durations []time.Duration) Sample { return slices.Sorted(slices.Values(durations)) }

// Percentile returns the least member that is not below p percent of the sample,
// or 0 if it is empty. p counts to one decimal.
func (s Sample) Percentile(p float64) time.Duration {
	if len(s) == 0 {
		return 0
	}
	perMille := int(math.Round(p * 10))
	return s[max(1, (len(s)*perMille+999)/1000)-1]
}
