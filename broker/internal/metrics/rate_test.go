package metrics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARateCoversItsSpanOrWhatIsKnownOfIt(t *testing.T) {
	var h Rate
	start := time.Now()
	add := func(seconds int, count int64) {
		h = h.With(start.Add(time.Duration(seconds)*time.Second), count, time.Minute)
	}
	add(0, 0)
	assert.Zero(t, h.PerSecond(time.Minute))
	add(10, 100)
	add(20, 400)
	assert.InDelta(t, 30, h.PerSecond(10*time.Second), 0.01)
	assert.InDelta(t, 20, h.PerSecond(time.Minute), 0.01)

	for seconds := 30; seconds <= 600; seconds += 10 {
		add(seconds, 400)
	}
	assert.Zero(t, h.PerSecond(time.Minute))
	assert.Len(t, h, 7, "older samples are dropped")
}
