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

	"github.com/tminusmq/tminus/jepsen/internal/rig"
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

// reportSpread reports the median, p99 and worst of some times, with a prefix to their units.
func reportSpread(b *testing.B, prefix string, times []time.Duration) {
	require.NotEmpty(b, times)
	slices.Sort(times)
	for unit, percentile := range map[string]int{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(times[(len(times)-1)*percentile/100].Seconds()*1000, prefix+unit)
	}
}
