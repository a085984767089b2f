package metrics

import (
	"math"
	"time"

	"github.com/tminusmq/tminus/transport"
)

const (
	// Buckets grow by 9 %, from a microsecond to 12 days. The last takes the rest.
	bucketsPerDoubling = 8
	spreadBuckets      = 40 * bucketsPerDoubling
)

// histogram is fine enough to read percentiles from.
type histogram struct {
	count   int64
	longest time.Duration
	buckets [spreadBuckets]uint32
}

func (s *histogram) add(d time.Duration) {
	bucket := math.Ceil(bucketsPerDoubling * math.Log2(max(float64(d)/float64(time.Microsecond), 1)))
	s.buckets[min(int(bucket), spreadBuckets-1)]++
	s.count, s.longest = s.count+1, max(s.longest, d)
}

func (s *histogram) merge(other *histogram) {
	for i, n := range other.buckets {
		s.buckets[i] += n
	}
	s.count, s.longest = s.count+other.count, max(s.longest, other.longest)
}

// percentile returns a duration that so many in a hundred did not exceed.
func (s *histogram) percentile(percent int64) time.Duration {
	var seen int64
	for i, n := range s.buckets[:spreadBuckets-1] {
		if seen += int64(n); 100*seen >= percent*s.count {
			return min(time.Duration(math.Ceil(math.Exp2(float64(i)/bucketsPerDoubling)*float64(time.Microsecond))), s.longest)
		}
	}
	return s.longest
}

func (s *histogram) summary() transport.Lateness {
	millis := func(d time.Duration) float64 { return rounded(d.Seconds() * 1000) }
	return transport.Lateness{
		Count: s.count, P50Millis: millis(s.percentile(50)), P99Millis: millis(s.percentile(99)), MaxMillis: millis(s.longest),
	}
}

// rounded keeps three decimals, which halves the JSON of a sample.
func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }
