package bench

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/stats"
)

// largestMiB returns the largest value among the nodes of a field of /proc/PID/status.
func largestMiB(b *testing.B, cluster *rig.Cluster, field string) (largest float64) {
	for _, node := range cluster.Nodes {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.PID()))
		require.NoError(b, err)
		match := regexp.MustCompile(field + `:\s+(\d+) kB`).FindSubmatch(status)
		require.NotNil(b, match, field)
		kiB, err := strconv.ParseFloat(string(match[1]), 64)
		require.NoError(b, err)
		largest = max(largest, kiB/1024)
	}
	return largest
}

// percentileMillis returns a percentile of some times.
func percentileMillis(b *testing.B, times []time.Duration, percentile float64) float64 {
	require.NotEmpty(b, times)
	return stats.Sorted(times).Percentile(percentile).Seconds() * 1000
}

// reportSpread reports the median, p99 and worst of some times, with a prefix to their units.
func reportSpread(b *testing.B, prefix string, times []time.Duration) {
	for unit, percentile := range map[string]float64{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(percentileMillis(b, times, percentile), prefix+unit)
	}
}

// reportIntervals reports the spread of all intervals together, and the lowest and the
// highest p99 of a single one. A shared disk stalls for about a hundredth of the
// time, so the p99 of all mostly tells of the disk. What a node adds in every
// interval shows in the p90, and in the lowest p99.
func reportIntervals(b *testing.B, prefix string, intervals [][]time.Duration) {
	all := slices.Concat(intervals...)
	reportSpread(b, prefix, all)
	b.ReportMetric(percentileMillis(b, all, 90), prefix+"p90-ms")
	var tails []float64
	for _, times := range intervals {
		tails = append(tails, percentileMillis(b, times, 99))
	}
	b.ReportMetric(slices.Min(tails), prefix+"lowest-p99-ms")
	b.ReportMetric(slices.Max(tails), prefix+"highest-p99-ms")
}
