package load

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// stockLevels is the start of the delay table that brokers have by default.
var stockLevels = []time.Duration{
	time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 3 * time.Minute,
	4 * time.Minute, 5 * time.Minute, 6 * time.Minute, 7 * time.Minute, 8 * time.Minute, 9 * time.Minute,
	10 * time.Minute, 20 * time.Minute, 30 * time.Minute, time.Hour,
}

const (
	// openLoopBytes bounds what is in flight at a fixed rate. It is seconds' worth,
	// and a send that must wait for room is still charged from its scheduled time.
	openLoopBytes = 16 << 20

	// freezeLead is how long before the first due time a broker is frozen.
	freezeLead = 100 * time.Millisecond

	arrivalPoll = 10 * time.Millisecond
)

func (r *run) runWorkload(ctx context.Context, w Workload, topRate float64) error {
	full := traffic{bodyBytes: r.plan.BodyBytes, batch: 1, inFlight: r.plan.InFlight}
	paced := traffic{bodyBytes: r.plan.BodyBytes, batch: 1, rate: float64(r.plan.Rate)}
	paced.inFlight = openLoopBytes / max(paced.bodyBytes, 1024)
	// Between the last send and the first release, the broker gets time to settle.
	settled := r.plan.Duration + min(r.plan.Duration/2, 2*time.Second)

	switch w {
	case Send:
		return r.backlog(ctx, full)
	case Serial:
		full.inFlight = 1
		return r.backlog(ctx, full)
	case Batch:
		r.result.BodyBytes = BatchBodyBytes
		return r.backlog(ctx, traffic{bodyBytes: BatchBodyBytes, batch: batchMessages, inFlight: batchesInFlight})
	case Timers:
		// RocketMQ's timers tick on whole seconds. Any other instant would charge it for the wait.
		full.dueAt = r.start.Add(settled + time.Second).Truncate(time.Second).Sub(r.start)
		return r.drain(ctx, full)
	case Levels:
		index, _ := slices.BinarySearch(stockLevels, settled)
		full.level, full.delay = index+1, stockLevels[index]
		return r.drain(ctx, full)
	case Latency:
		if r.plan.ReadAfter {
			return r.backlog(ctx, paced)
		}
	case Lateness:
		paced.level, paced.delay = 1, stockLevels[0]
	case TimerLateness:
		paced.delay = stockLevels[0]
	case BusyLateness:
		paced.level, paced.delay, paced.rate = 1, stockLevels[0], max(busyShare*topRate, 1)
	default:
		return fmt.Errorf("%q is not a workload", w)
	}
	return r.live(ctx, paced)
}

// backlog sends, and only then consumes.
func (r *run) backlog(ctx context.Context, t traffic) error {
	if _, err := r.send(ctx, t); err != nil {
		return err
	}
	began := r.now()
	r.consume(ctx, false)
	if err := r.awaitArrival(ctx, 0); err != nil {
		return err
	}
	if totals := r.ledger.totals(); totals.Missing == 0 && t.inFlight > 1 {
		r.result.ConsumeRate = perSecond(totals.Acknowledged, totals.lastReceipt-began)
	}
	return nil
}

// live sends at a fixed rate to a consumer that is waiting.
func (r *run) live(ctx context.Context, t traffic) error {
	r.consume(ctx, true)
	lastDue, err := r.send(ctx, t)
	if err != nil {
		return err
	}
	return r.awaitArrival(ctx, lastDue)
}

// drain sends delayed messages, and times their release: from the first due time until
// all are visible. The consumer starts afterwards, so it is no part of the rate.
//
// The messages of a level come due at the pace at which they were sent, which
// caps the rate, unless the broker is frozen until the last of them is due.
func (r *run) drain(ctx context.Context, t traffic) error {
	lastDue, err := r.send(ctx, t)
	if err != nil {
		return err
	}
	began := max(t.dueAt, t.delay)
	if late := r.now() - began; late > 0 {
		r.result.Spoilt = fmt.Sprintf("the last send was answered %s after the first message was due", late.Round(time.Millisecond))
	}
	if t.level > 0 && r.plan.Freeze != nil {
		if err := r.sleepUntil(ctx, began-freezeLead); err != nil {
			return err
		}
		// A level's delay runs from when the broker stores the message.
		began = r.ledger.totals().lastAnswer + t.delay
		if err := r.plan.Freeze(r.start.Add(began)); err != nil {
			return err
		}
	}
	if err := r.timeRelease(ctx, began); err != nil {
		return err
	}
	r.consume(ctx, false)
	return r.awaitArrival(ctx, lastDue)
}

func (r *run) timeRelease(ctx context.Context, began time.Duration) error {
	pending := r.ledger.totals().Acknowledged
	for next, progressed := began, began; next-progressed < r.plan.WaitLimit; {
		if err := r.sleepUntil(ctx, next); err != nil {
			return err
		}
		visible, err := r.topics.Visible(ctx)
		if err != nil {
			return fmt.Errorf("count the visible messages: %w", err)
		}
		now := r.now()
		if r.released.Swap(visible) < visible {
			progressed = now
		}
		if visible >= pending {
			r.result.DrainRate = perSecond(pending, now-began)
			break
		}
		// Asking costs the broker time. This asks rarely, and errs by 2% at most.
		next = now + max((now-began)/50, 2*time.Millisecond)
	}
	return nil // if the broker gave up, the check will say what is missing
}

// consume starts a consumer that lasts as long as the workload.
func (r *run) consume(ctx context.Context, timed bool) {
	r.workers.Go(func() {
		err := r.topics.Consume(ctx, func(body []byte) { r.ledger.receive(body, r.now(), timed) })
		if ctx.Err() == nil {
			r.fail(fmt.Errorf("consume: %w", err))
		}
	})
}

// awaitArrival waits until the consumer has every acknowledged message, and all
// else that the topics hold, which is where duplicates would be. It gives up
// when nothing new has come for too long, and leaves the result to the ledger.
func (r *run) awaitArrival(ctx context.Context, lastDue time.Duration) error {
	for began := max(r.now(), lastDue); ; {
		totals := r.ledger.totals()
		if r.now()-max(began, totals.lastReceipt) > r.plan.WaitLimit {
			return nil
		}
		if totals.Missing == 0 {
			visible, err := r.topics.Visible(ctx)
			if err != nil {
				return fmt.Errorf("count the visible messages: %w", err)
			} else if totals.received >= visible {
				return nil
			}
		}
		if err := r.sleepUntil(ctx, r.now()+arrivalPoll); err != nil {
			return err
		}
	}
}
