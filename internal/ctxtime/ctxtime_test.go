package ctxtime_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/internal/ctxtime"
)

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()

		assert.True(t, ctxtime.Sleep(ctx, time.Second))
		assert.Equal(t, time.Second, time.Since(start))

		assert.False(t, ctxtime.Sleep(ctx, time.Hour))
		assert.Equal(t, time.Minute, time.Since(start))

		assert.False(t, ctxtime.Sleep(ctx, 0), "an ended context counts, even if no wait is left")
	})
}
