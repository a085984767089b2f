// Package load puts a broker under load, measures it, and checks that every
// message that it acknowledged arrives.
//
// The workloads know a broker only as a [Broker], so every system gets the
// same messages at the same pace, under the same clock and the same check.
// [Remoting] is the Broker for tminus and RocketMQ.
//
// The generator often shares its cores with the broker. So one goroutine sends,
// replies are handled where they are read, and bodies are used again.
package load

import (
	"context"
	"time"
)

// Broker is a system under load.
type Broker interface {
	// Open makes so many new, empty topics, whose names start with name.
	Open(ctx context.Context, name string, topics int) (Topics, error)
}

// Topics are the topics of one workload.
type Topics interface {
	// Send starts to send a request to the next topic, round robin, and later calls
	// its Done. One goroutine calls it.
	Send(*Request)

	// Visible counts the messages that a consumer could read now.
	Visible(context.Context) (int64, error)

	// Consume passes receive each body, from the first on, until ctx ends. It
	// commits no progress. receive may be called from several goroutines.
	Consume(ctx context.Context, receive func(body []byte)) error

	// Delete removes the topics from the broker.
	Delete(context.Context) error

	// Close ends the connections.
	Close()
}

// Request is one message, or one batch of them. It is used again after Done.
type Request struct {
	Bodies [][]byte
	Due    time.Time // zero for no delay

	// Level is the delay level that ends at Due, or 0 for a timer. A broker that
	// has no levels goes by Due alone.
	Level int

	// Done takes the broker's answer. It does not block.
	Done func(error)
}
