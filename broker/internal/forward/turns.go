package forward

import (
	"context"
	"sync"

	"github.com/tminusmq/tminus/broker/internal/core"
)

const (
	// turnBytes is what a session with many small sends may put in the log at each turn.
	// One at a time, each would cost a system call on every connection that its reply crosses.
	turnBytes = 48 << 10

	// A session's first few small sends in the log do not wait for the others' turns, but
	// for a room of their own.
	firstSendCount = 4
	firstSendBytes = 1 << 20
)

// takingTurns is a session on the leader, whose sends wait for room in the log. Each
// session has one waiting at most, and they go in order of arrival. So the sessions take
// turns, on whichever nodes their clients are, and however much each has queued.
type takingTurns struct {
	core.Link
	forwarder *Forwarder

	mu     sync.Mutex
	inLog  int   // sends
	unused int64 // of its turn; given back when one of them ends
}

// openHere opens a session with this node's core.
func (f *Forwarder) openHere(hello core.Hello, notifier core.Notifier) (core.Link, error) {
	link, err := f.config.Core.Open(hello, notifier)
	if err != nil {
		return nil, err
	}
	return &takingTurns{Link: link, forwarder: f}, nil
}

func (l *takingTurns) Handle(request core.Request, done func(error)) {
	if _, isSend := request.(*sendCall); !isSend {
		l.Link.Handle(request, done)
		return
	}
	class, weight := weigh(sizeOf(request))
	weight = min(weight, sizeClasses[class].inLog)
	room, taken := l.forwarder.rooms[class].inLog, weight
	switch isFirst, isPaid := l.begin(class, weight); {
	case isPaid, room.TryAcquire(weight):
	default:
		if class == small && isFirst {
			room = l.forwarder.firstSends
		} else if class == small {
			taken = turnBytes
		}
		_ = room.Acquire(context.Background(), taken) // what is in the log is answered when the term ends, if not sooner
		l.keep(taken - weight)
	}
	l.Link.Handle(request, func(err error) {
		room.Release(weight)
		l.end()
		done(err)
	})
}

func (l *takingTurns) begin(class int, weight int64) (isFirst, isPaid bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inLog++
	if isPaid = class == small && l.unused >= weight; isPaid {
		l.unused -= weight
	}
	return l.inLog <= firstSendCount, isPaid
}

func (l *takingTurns) keep(unused int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unused += unused
}

func (l *takingTurns) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inLog--
	if l.unused > 0 {
		l.forwarder.rooms[small].inLog.Release(l.unused)
		l.unused = 0
	}
}
