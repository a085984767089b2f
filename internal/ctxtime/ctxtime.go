// Package ctxtime has the waits of package time that end with a context.
package ctxtime

import (
	"context"
	"time"
)

// Sleep waits for d or for ctx to end, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
