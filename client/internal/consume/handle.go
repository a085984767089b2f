package consume

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tminusmq/tminus/internal/compression"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/outcome"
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
func (p *readPass) dispatch(pulled <-chan *entry) {
	var started sync.WaitGroup
	defer started.Wait()
	for {
		select {
		case e := <-pulled:
			if !p.takeSlot() {
				return
			}
			if !p.Orderly {
				started.Go(func() { p.process(e) })
			} else if !p.process(e) {
				return
			}
		case <-p.reading.Done():
			return
		}
	}
}

// takeSlot waits until a handler may start, and reports whether one still may.
func (p *readPass) takeSlot() bool {
	select {
	case p.slots <- struct{}{}:
	case <-p.reading.Done():
		return false
	}
	if p.stopping() || !p.lease.valid() {
		<-p.slots
		return false
	}
	return true
}

func (p *readPass) stopping() bool { return p.reading.Err() != nil }

// process sees one message through, and reports whether it is finished. The
// caller has taken a slot.
func (p *readPass) process(e *entry) (finished bool) {
	finished = p.handleWithRetries(e.record)
	if finished {
		p.window.finish(e)
	}
	return finished
}

func (p *readPass) handleWithRetries(r *record.Record) (finished bool) {
	for inPlace := 0; ; inPlace++ {
		retries := int(r.ReconsumeTimes) + inPlace
		err := p.handle(r, retries)
		switch {
		case err == nil:
			return true
		case p.handling.Err() != nil || p.stopping() && errors.Is(err, context.Canceled):
			return false // interrupted, which costs the message none of its retries
		case !p.Orderly && !p.Broadcast && !errors.Is(err, ErrGiveUp):
			return p.retry(r, err)
		case errors.Is(err, ErrGiveUp) || retries >= int(p.MaxRetries):
			return p.giveUp(r, err)
		}
		// A retry through the broker would lose the order, or reach every
		// member of a broadcast.
		if p.Orderly {
			p.report(p.reading, "a message that fails is holding up its queue", fmt.Errorf("message %s: %s", r.ID(), err.Error()))
		}
		if !ctxtime.Sleep(p.reading, outcome.Backoff(inPlace, firstRetryPause, longestRetryPause)) || !p.takeSlot() {
			return false
		}
	}
}

// handle runs the handler once, and gives back the slot that the caller took.
func (p *readPass) handle(r *record.Record, retries int) (err error) {
	defer func() {
		<-p.slots
		// One poison message must not crash one member after another.
		if cause := recover(); cause != nil {
			p.Logger.Error("the handler panicked", "id", r.ID(), "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the handler panicked: %v", cause)
		}
	}()
	body, err := compression.Body(r, compression.MaxBodyBytes)
	if err != nil {
		return outcome.Mark(err, ErrGiveUp)
	}
	return p.Handler(p.handling, Delivery{Record: r, Broker: p.queue.Broker, Body: body, Retries: retries})
}

// retry leaves it to the broker to apply the limit, since the group may have one of its own.
func (p *readPass) retry(r *record.Record, cause error) (finished bool) {
	if r.ReconsumeTimes < p.MaxRetries {
		p.Logger.Debug("a message will be retried", "id", r.ID(), "error", cause)
	} else {
		p.Logger.Warn("gave up on a message; unless the group's policy allows more attempts, it moves to "+transport.DeadLetterPrefix+p.Group,
			"topic", r.Topic, "queue", r.QueueID, "offset", r.QueueOffset, "id", r.ID(), "error", cause)
	}
	return p.sendBack(r, false)
}

func (p *readPass) giveUp(r *record.Record, cause error) (finished bool) {
	log := p.Logger.With("topic", r.Topic, "queue", r.QueueID, "offset", r.QueueOffset, "id", r.ID(), "error", cause)
	if p.Broadcast {
		log.Error("gave up on a message; a broadcast has no dead-letter topic")
		return true
	}
	finished = p.sendBack(r, true)
	if finished {
		log.Warn("gave up on a message, and moved it to " + transport.DeadLetterPrefix + p.Group)
	}
	return finished
}
