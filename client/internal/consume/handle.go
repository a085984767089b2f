package consume

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tminusmq/tminus/client/internal/codec"
	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// The pause before a retry in place doubles from the first to the longest.
const (
	firstRetryPause   = 100 * time.Millisecond
	longestRetryPause = 10 * time.Second
)

// dispatch starts the messages in the order of their offsets until reading
// ends, then waits for those that it started.
func (t *turn) dispatch(pulled <-chan *entry) {
	var started sync.WaitGroup
	defer started.Wait()
	for {
		select {
		case e := <-pulled:
			if !t.takeSlot() {
				return
			}
			if !t.Orderly {
				started.Go(func() { t.process(e) })
			} else if !t.process(e) {
				return
			}
		case <-t.reading.Done():
			return
		}
	}
}

// takeSlot waits until a handler may start, and reports whether one still may.
func (t *turn) takeSlot() bool {
	select {
	case t.slots <- struct{}{}:
	case <-t.reading.Done():
		return false
	}
	if t.stopping() || !t.lease.valid() {
		<-t.slots
		return false
	}
	return true
}

func (t *turn) stopping() bool { return t.reading.Err() != nil }

// process sees one message through, and reports whether it is finished. The
// caller has taken a slot.
func (t *turn) process(e *entry) (finished bool) {
	finished = t.settle(e.record)
	if finished {
		t.window.finish(e)
	}
	return finished
}

func (t *turn) settle(r *record.Record) (finished bool) {
	for inPlace := 0; ; inPlace++ {
		retries := int(r.ReconsumeTimes) + inPlace
		err := t.handle(r, retries)
		switch {
		case err == nil:
			return true
		case t.handling.Err() != nil || t.stopping() && errors.Is(err, context.Canceled):
			return false // interrupted, which costs the message none of its retries
		case errors.Is(err, ErrGiveUp) || retries >= int(t.MaxRetries):
			return t.giveUp(r, err)
		case !t.Orderly && !t.Broadcast:
			t.Logger.Debug("a message will be retried", "id", r.ID(), "error", err)
			return t.sendBack(r, false)
		}
		// A retry through the broker would lose the order, or reach every
		// member of a broadcast.
		if t.Orderly {
			t.report(t.reading, "a message that fails is holding up its queue", fmt.Errorf("message %s: %s", r.ID(), err.Error()))
		}
		if !ctxtime.Sleep(t.reading, link.Backoff(inPlace, firstRetryPause, longestRetryPause)) || !t.takeSlot() {
			return false
		}
	}
}

// handle runs the handler once, and gives back the slot that the caller took.
func (t *turn) handle(r *record.Record, retries int) (err error) {
	defer func() {
		<-t.slots
		// One poisonous message must not crash every member in turn.
		if cause := recover(); cause != nil {
			t.Logger.Error("the handler panicked", "id", r.ID(), "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the handler panicked: %v", cause)
		}
	}()
	body, err := codec.Body(r)
	if err != nil {
		return link.Mark(err, ErrGiveUp)
	}
	return t.Handler(t.handling, Delivery{Record: r, Broker: t.queue.Broker, Body: body, Retries: retries})
}

func (t *turn) giveUp(r *record.Record, cause error) (finished bool) {
	log := t.Logger.With("topic", r.Topic, "queue", r.QueueID, "offset", r.QueueOffset, "id", r.ID(), "error", cause)
	if t.Broadcast {
		log.Error("gave up on a message; a broadcast has no dead-letter topic")
		return true
	}
	finished = t.sendBack(r, true)
	if finished {
		log.Warn("gave up on a message, and moved it to " + transport.DeadLetterPrefix + t.Group)
	}
	return finished
}
