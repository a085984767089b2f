package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestABatchIsSizedByTheLast(t *testing.T) {
	for name, c := range map[string]struct {
		last, released int
		took           time.Duration
		want           int
	}{
		"a quick one doubles at most":     {1024, 1024, time.Millisecond, 2048},
		"up to a limit":                   {maxBatchMessages, maxBatchMessages, 0, maxBatchMessages},
		"a slow one shrinks to fit":       {4096, 4096, 2 * targetBatchTime, 2048},
		"down to a limit":                 {4096, 4096, time.Minute, minBatchMessages},
		"the end of a burst starts again": {4096, 7, time.Millisecond, defaultQuota.Messages},
	} {
		assert.Equal(t, quotaOf(c.want), nextQuota(quotaOf(c.last), c.released, c.took), name)
	}
}
