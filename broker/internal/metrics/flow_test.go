package metrics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAFlowForgetsWhatHasLeftEachSpan(t *testing.T) {
	var flow Flow
	now := epoch
	for range 2 * 3600 {
		now = now.Add(time.Second)
		flow.Add(now, 3, 30)
	}
	for _, sum := range flow.Sums(now, epoch) {
		assert.InDelta(t, 3, float64(sum.Messages)/sum.Covered.Seconds(), 0.1)
		assert.Equal(t, 10*sum.Messages, sum.Bytes)
	}

	sums := flow.Sums(now.Add(2*time.Hour), epoch)
	assert.Zero(t, sums[0].Messages+sums[1].Messages)
	assert.Equal(t, FlowSum{Messages: 21600, Bytes: 216000, Covered: 4 * time.Hour}, sums[2])
	assert.Zero(t, flow.Sums(now.Add(25*time.Hour), epoch)[2].Messages)
}
