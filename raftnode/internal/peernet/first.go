package peernet

import (
	"context"
	"net"
	"sync"
	"time"
)

// headStart is how long an attempt has to itself, as in RFC 8305.
const headStart = 250 * time.Millisecond

// Attempt is one way to reach a peer. It must return soon after its context ends.
type Attempt func(context.Context) (net.Conn, error)

// DialFirst returns the connection of an attempt that succeeds, or else the error of the
// last. Each begins when the one before it has failed, or has had its head start.
func DialFirst(ctx context.Context, attempts ...Attempt) (net.Conn, error) {
	if len(attempts) == 1 {
		return attempts[0](ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var preferred net.Conn
	var dialing sync.WaitGroup
	waiting, stopWaiting := context.WithTimeout(ctx, headStart)
	defer stopWaiting()
	dialing.Go(func() {
		defer stopWaiting()
		if conn, err := attempts[0](ctx); err == nil {
			preferred = conn
			cancel()
		}
	})
	<-waiting.Done()
	var other net.Conn
	err := ctx.Err()
	if err == nil {
		other, err = DialFirst(ctx, attempts[1:]...)
	}
	if err == nil {
		cancel()
	}
	dialing.Wait()
	if preferred == nil {
		return other, err
	}
	if err == nil {
		_ = other.Close() // it carried nothing
	}
	return preferred, nil
}
