package peernet

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDialFirst(t *testing.T) {
	near, far := net.Pipe()
	errLast := errors.New("the last has failed")
	after := func(delay time.Duration, conn net.Conn, err error) Attempt {
		return func(ctx context.Context) (net.Conn, error) {
			select {
			case <-time.After(delay):
				return conn, err
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	for name, c := range map[string]struct {
		first, second Attempt
		conn          net.Conn
		err           error
		takes         time.Duration
	}{
		"the first answers":           {after(time.Millisecond, near, nil), nil, near, nil, time.Millisecond},
		"the first is refused":        {after(0, nil, net.ErrClosed), after(0, far, nil), far, nil, 0},
		"the first is silent":         {after(time.Hour, near, nil), after(0, far, nil), far, nil, headStart},
		"the first is slow, but sole": {after(time.Second, near, nil), after(0, nil, errLast), near, nil, time.Second},
		"both fail":                   {after(time.Second, nil, net.ErrClosed), after(0, nil, errLast), nil, errLast, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			conn, err := DialFirst(t.Context(), c.first, c.second)
			assert.True(t, conn == c.conn, name)
			assert.Equal(t, c.err, err, name)
			assert.Equal(t, c.takes, time.Since(began), name)
		})
	}
}
