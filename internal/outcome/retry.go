package outcome

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tminusmq/tminus/internal/ctxtime"
)

const (
	// defaultLimit applies to a context with no deadline.
	defaultLimit = 30 * time.Second
	// longestLimit is half the time for which a broker remembers an
	// idempotency key, so that a late attempt is still known as a repeat.
	longestLimit = 5 * time.Minute

	// eagerFailures is how many failures are retried at short intervals. It
	// spans an election; a longer outage is not worth the load.
	eagerFailures = 40
)

// Limit bounds the time that one operation may take, retries included.
func Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, longestLimit)
	}
	return context.WithTimeout(ctx, defaultLimit)
}

// Retry calls attempt until it succeeds, fails for a cause other than
// [ErrUnavailable], or the [Limit] of ctx is reached. Its error wraps
// [ErrUnknown] if any attempt was ambiguous, and otherwise [ErrRefused].
func Retry(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := Limit(ctx)
	defer cancel()
	outcome := ErrRefused
	var cause error
	for failures := 0; ctx.Err() == nil; failures++ {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		if IsAmbiguous(err) {
			outcome = ErrUnknown
		}
		if !errors.Is(err, ErrUnavailable) {
			return fmt.Errorf("%w: %w", outcome, err)
		}
		// An attempt that ctx cut short says less than the one before it.
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if failures >= eagerFailures {
			ctxtime.Sleep(ctx, Backoff(failures, time.Second, time.Second))
		} else if failures > 0 {
			ctxtime.Sleep(ctx, Backoff(failures-1, 20*time.Millisecond, 100*time.Millisecond))
		}
	}
	switch {
	case cause == nil:
		return fmt.Errorf("%w: %w", outcome, ctx.Err())
	case errors.Is(cause, ctx.Err()):
		return fmt.Errorf("%w: %w", outcome, cause)
	default:
		return fmt.Errorf("%w: %w (gave up: %w)", outcome, cause, ctx.Err())
	}
}

// Backoff returns a pause that doubles with each failure, from first up to
// longest. It is shortened by up to a quarter, so that clients drift apart.
func Backoff(failures int, first, longest time.Duration) time.Duration {
	pause := min(first<<min(failures, 16), longest)
	return pause - rand.N(pause/4)
}
