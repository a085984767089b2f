package watchdog

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAnOperationThatDoesNotEndIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dog Watchdog
		go func() {
			time.Sleep(time.Minute) // idle
			for range 10 {
				dog.Enter()
				time.Sleep(9 * time.Second)
				dog.Leave()
			}
			dog.Enter()
		}()
		start := time.Now()
		assert.True(t, dog.Watch(context.Background(), 10*time.Second))
		assert.InDelta(t, 160, time.Since(start).Seconds(), 1)
	})
}
