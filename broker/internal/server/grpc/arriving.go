package grpc

import (
	"context"
	"sync"
	"time"

	"github.com/tminusmq/tminus/broker/internal/forward"
)

// The library reads a request whole, and does not say beforehand how large it is. So each
// send is expected to be as large as its connection's last, and the first as large as any.
const (
	// arrivingSends bounds a connection's sends that are being read, and have yet to be admitted.
	arrivingSends = 4

	// maxArrivingBytes bounds what those of all connections are expected to take, if
	// that is more than a window. One counts for arrivalTime at most, and waits twice as long.
	maxArrivingBytes = 32 << 20
	arrivalTime      = 500 * time.Millisecond
)

// awaitRoom must precede the reading of a send.
func (c *call) awaitRoom() error {
	if err := c.arriving.Acquire(c.stream.Context(), 1); err != nil {
		return err
	}
	release, err := c.takeArrivingBytes(c.lastSendBytes.Load())
	c.admitted = sync.OnceFunc(func() {
		if c.bytes > 0 {
			c.lastSendBytes.Store(int64(c.bytes))
		}
		release()
		c.arriving.Release(1)
	})
	return err
}

func (c *call) takeArrivingBytes(expected int64) (release func(), _ error) {
	if expected <= windowBytes {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(c.stream.Context(), 2*arrivalTime)
	defer cancel()
	if c.arrivingBytes.Acquire(ctx, expected) != nil {
		return func() {}, forward.ErrBusy
	}
	release = sync.OnceFunc(func() { c.arrivingBytes.Release(expected) })
	time.AfterFunc(arrivalTime, release)
	return release, nil
}
