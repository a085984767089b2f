package peernet

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	maxRequestBytes = 4 << 10
	maxReplyBytes   = 64 << 20

	// maxCalls is how many calls one service answers at a time.
	maxCalls = 4
)

type reply[T any] struct {
	Value   T
	Refusal string
}

// Call makes the one request of a connection to [Serve], and closes it.
func Call[Reply, Request any](ctx context.Context, conn net.Conn, request Request) (Reply, error) {
	defer conn.Close() //nolint:errcheck // the reply is the outcome
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var r reply[Reply]
	err := gob.NewEncoder(conn).Encode(request)
	if err == nil {
		err = gob.NewDecoder(io.LimitReader(conn, maxReplyBytes)).Decode(&r)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		err = errors.New("it did not answer in time")
	case err == nil && r.Refusal != "":
		err = errors.New(r.Refusal)
	}
	return r.Value, err
}

// Serve answers one request on each connection, until ctx ends. A call may take
// as long as timeout. The caller gets handle's value together with its error.
func Serve[Request, Reply any](ctx context.Context, listener net.Listener, timeout time.Duration, handle func(Request) (Reply, error)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var servers sync.WaitGroup
	for range maxCalls {
		servers.Go(func() {
			for {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				call, cancel := context.WithTimeout(ctx, timeout)
				context.AfterFunc(call, func() { _ = conn.Close() })
				serveCall(conn, handle)
				cancel()
			}
		})
	}
	servers.Wait()
}

func serveCall[Request, Reply any](conn net.Conn, handle func(Request) (Reply, error)) {
	var request Request
	if gob.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&request) != nil {
		return
	}
	value, err := handle(request)
	r := reply[Reply]{Value: value}
	if err != nil {
		r.Refusal = err.Error()
	}
	_ = gob.NewEncoder(conn).Encode(r) // a caller that misses it asks again
}
