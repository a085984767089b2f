package outcome

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRetrySumsUpItsAttempts(t *testing.T) {
	busy := Mark(errors.New("busy"), ErrUnavailable)
	lost := MarkAmbiguous(Mark(errors.New("lost"), ErrUnavailable))
	denied := errors.New("denied")
	for name, c := range map[string]struct {
		attempts []error
		outcome  error
	}{
		"done after doubt":         {[]error{lost, busy, nil}, nil},
		"refused for good":         {[]error{busy, denied}, ErrRefused},
		"refused until time is up": {[]error{busy, busy}, ErrRefused},
		"refused after doubt":      {[]error{lost, denied}, ErrUnknown},
		"time is up after doubt":   {[]error{lost, busy, busy}, ErrUnknown},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		made := 0
		err := Retry(ctx, func(context.Context) error {
			made++
			if made == len(c.attempts) {
				cancel()
			}
			return c.attempts[made-1]
		})
		cancel()
		assert.Equal(t, len(c.attempts), made, name)
		require.ErrorIs(t, err, c.outcome, name)
		assert.False(t, errors.Is(err, ErrRefused) && errors.Is(err, ErrUnknown), name)
	}
}
