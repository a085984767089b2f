package remoting

import (
	"context"
	"net"
	"sync"
	"time"
)

const (
	// softBacklogBytes is where WaitWritable starts to wait.
	softBacklogBytes = 1 << 20
	// hardBacklogBytes is where a connection is given up.
	hardBacklogBytes = 64 << 20
	// writeTimeout is how long a peer may take to read one round of frames.
	writeTimeout = 60 * time.Second
	// maxSpareBuffers bounds the room that is made for the next round, and that an idle connection keeps.
	maxSpareBuffers = 256
)

// outbox holds the frames that wait for a socket, so that no sender blocks on
// a slow peer, and frames that queue up together leave in one system call.
type outbox struct {
	wake chan struct{}

	mu       sync.Mutex
	queued   net.Buffers
	backlog  int           // bytes that are queued or being written
	progress chan struct{} // closed after the next write; nil if nobody waits
}

func newOutbox() *outbox { return &outbox{wake: make(chan struct{}, 1)} }

// add queues one frame, unless the backlog is at its limit.
func (o *outbox) add(head, body []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.backlog >= hardBacklogBytes {
		return false
	}
	o.queued = append(o.queued, head)
	if len(body) > 0 {
		o.queued = append(o.queued, body)
	}
	o.backlog += len(head) + len(body)
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return true
}

// above returns nil if the backlog is within maxBytes, and otherwise a channel
// that is closed when it next shrinks.
func (o *outbox) above(maxBytes int) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.backlog <= maxBytes {
		return nil
	}
	if o.progress == nil {
		o.progress = make(chan struct{})
	}
	return o.progress
}

// drainTo writes frames as they come, until ctx ends or a write fails.
func (o *outbox) drainTo(ctx context.Context, socket net.Conn) error {
	for {
		select {
		case <-o.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
		o.mu.Lock()
		round := o.queued
		o.queued = make(net.Buffers, 0, min(len(round), maxSpareBuffers))
		o.mu.Unlock()

		if err := socket.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
			return err
		}
		written, err := writeRound(socket, round)
		if err != nil {
			return err
		}

		o.mu.Lock()
		o.backlog -= int(written)
		if o.progress != nil {
			close(o.progress)
			o.progress = nil
		}
		o.mu.Unlock()
	}
}
