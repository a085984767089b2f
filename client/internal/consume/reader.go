package consume

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// drainLimit is how long running handlers have to finish once their reader
	// stops. Then their context ends.
	drainLimit = 30 * time.Second

	commitInterval = 500 * time.Millisecond
	// recommitInterval repeats an unchanged offset, in case a late commit by
	// the queue's last owner has set it back.
	recommitInterval = 30 * time.Second
)

// reader consumes one queue for as long as that is assigned to its consumer.
type reader struct {
	*consumer
	queue        remoting.Queue
	subscription remoting.Subscription
	isNew        bool // the queue appeared after the consumer started

	stop    context.CancelFunc
	revoked bool          // the consumer's goroutine has stopped it in a rebalance
	done    chan struct{} // closed when it has ended
	err     error         // why its last commit failed; read after done
}

// run reads until ctx ends. An orderly reader does so only while it holds the
// queue's lock, and starts afresh if it loses that.
func (r *reader) run(ctx context.Context) {
	if !r.Orderly || r.Broadcast {
		r.err = r.read(ctx, nil)
		return
	}
	for ctx.Err() == nil {
		held := r.lock(ctx)
		if held.valid() {
			r.err = r.read(ctx, held)
		}
		held.release()
	}
}

// readPass is one unbroken run of reading, from one start offset.
type readPass struct {
	*reader
	window *window
	lease  *lease // nil unless the queue must be locked

	reading  context.Context         // while it lives, messages are pulled and started
	handling context.Context         // outlives reading, for those that have started
	end      context.CancelCauseFunc // ends reading
}

// moved ends a pass because the broker wants the queue read from elsewhere, as
// it does after a reset. What the pass has pulled and not started is dropped.
type moved struct {
	to *int64 // nil for the stored offset
}

func (moved) Error() string { return "the group's offset was moved" }

// read consumes from the stored offset until ctx or the lease ends, waits for
// the handlers, and returns the error of the last commit.
func (r *reader) read(ctx context.Context, held *lease) error {
	for next := (moved{}); ; {
		err := r.runPass(ctx, held, next.to)
		if !errors.As(err, &next) {
			return err
		}
		r.Logger.Info("following the group to another offset", "topic", r.queue.Topic, "queue", r.queue.ID)
		if !ctxtime.Sleep(ctx, idlePullGap) {
			return nil
		}
	}
}

// runPass is one pass of read, from an offset or else from the stored one.
func (r *reader) runPass(ctx context.Context, held *lease, from *int64) error {
	reading, end := context.WithCancelCause(ctx)
	stopReading := func() { end(nil) }
	defer stopReading()
	handling, stopHandling := context.WithCancel(context.WithoutCancel(ctx))
	defer stopHandling()
	if held != nil {
		defer context.AfterFunc(held.ctx, func() { stopReading(); stopHandling() })()
	}
	start, ok := r.awaitStart(reading, from)
	if !ok {
		return nil
	}
	p := &readPass{reader: r, lease: held, reading: reading, handling: handling, end: end}
	p.window = newWindow(start, r.PrefetchMessages, r.PrefetchBytes)

	pulled := make(chan *entry, r.PrefetchMessages)
	var background sync.WaitGroup
	background.Go(func() { p.pull(pulled) })
	background.Go(func() {
		<-reading.Done()
		ctxtime.Sleep(handling, drainLimit)
		stopHandling()
	})
	drained := make(chan struct{})
	var committed int64
	background.Go(func() { committed = p.commitUntil(drained) })
	p.dispatch(pulled)
	stopReading()
	stopHandling()
	close(drained)
	background.Wait()

	if !held.valid() {
		return nil // the queue may be another's now, and a commit would set that one back
	}
	if cause, wasMoved := errors.AsType[moved](context.Cause(reading)); wasMoved {
		return cause
	}
	if offset := p.window.committable(); offset != committed {
		return p.commit(offset, requestLimit)
	}
	_ = p.commit(committed, bestEffortLimit) // only a precaution; see recommitInterval
	return nil
}

// commitUntil commits progress now and then, and returns the last offset that
// it did. It never abandons a commit, which could then land after a later one.
func (p *readPass) commitUntil(drained <-chan struct{}) int64 {
	// The start is committed at once, or the next owner of a queue that is read
	// from its end would choose a later start and skip what came between.
	committed, at := int64(-1), time.Time{}
	for {
		offset := p.window.committable()
		if (offset != committed || time.Since(at) > recommitInterval) && p.lease.valid() {
			err := p.commit(offset, requestLimit)
			p.report(p.reading, "cannot commit an offset", err)
			if err == nil {
				committed, at = offset, time.Now()
			}
		}
		select {
		case <-time.After(commitInterval):
		case <-drained:
			return committed
		}
	}
}

func (p *readPass) commit(offset int64, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(p.reading), limit)
	defer cancel()
	err := p.offsets.save(ctx, p.queue, offset)
	if link.HasCode(err, transport.ReplyOffsetMoved) {
		p.end(moved{})
		return nil // a reset has taken the place of this offset
	}
	return err
}

// awaitStart finds the offset to begin at, unless ctx ends first.
func (r *reader) awaitStart(ctx context.Context, given *int64) (offset int64, ok bool) {
	if given != nil {
		return *given, true
	}
	for failures := 0; ; failures++ {
		offset, err := r.findStart(ctx)
		if err == nil {
			return offset, true
		}
		r.report(ctx, "cannot find where to start", err)
		if !ctxtime.Sleep(ctx, outcome.Backoff(failures, 50*time.Millisecond, time.Second)) {
			return 0, false
		}
	}
}

func (r *reader) findStart(ctx context.Context) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	offset, err := r.offsets.load(ctx, r.queue, r.From == transport.FromLastOffset)
	if !errors.Is(err, errNoOffset) {
		return offset, err
	}
	queue := queueHeader(r.queue)
	// Retries are the group's own, and all of a new queue is newer than we are.
	frame := remoting.NewRequest(remoting.RequestMinOffset, &queue, nil)
	switch {
	case r.queue.Topic == r.retryTopic():
	case r.From == transport.FromTimestamp:
		frame = remoting.NewRequest(remoting.RequestSearchOffset, &remoting.SearchOffsetHeader{QueueHeader: queue, Millis: r.FromTime.UnixMilli()}, nil)
	case r.From == transport.FromLastOffset && !r.isNew:
		frame = remoting.NewRequest(remoting.RequestMaxOffset, &queue, nil)
	}
	return askOffset(ctx, r.session, link.Request{Broker: r.queue.Broker, Frame: frame})
}

func queueHeader(q remoting.Queue) remoting.QueueHeader {
	return remoting.QueueHeader{Topic: q.Topic, QueueID: q.ID}
}
