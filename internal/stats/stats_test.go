package stats

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPercentile(t *testing.T) {
	s := Sorted([]time.Duration{5, 1, 4, 2, 3})
	for p, want := range map[float64]time.Duration{0: 1, 20: 1, 21: 2, 50: 3, 99: 5, 100: 5} {
		assert.Equal(t, want, s.Percentile(p), p)
	}
	assert.Zero(t, Sample{}.Percentile(50))
}
