package load

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Runner runs workloads on one broker, one at a time.
type Runner struct {
	Broker Broker
	Plan   Plan

	// TopRate is what [BusyLateness] takes its share of. Each [Send] sets it.
	TopRate float64
}

// Run runs a workload on topics of its own. If messages are lost, it returns
// the result as well as an error that wraps [ErrLost].
func (r *Runner) Run(ctx context.Context, w Workload) (result Result, err error) {
	if err := r.Plan.Check(); err != nil {
		return Result{}, err
	}
	if w == BusyLateness && r.TopRate == 0 {
		if result, err := r.Run(ctx, Send); err != nil {
			return result, err
		}
	}
	topics, err := r.Broker.Open(ctx, "bench-"+rand.Text()[:8], r.Plan.Topics)
	if err != nil {
		return Result{}, fmt.Errorf("%s: make topics: %w", w, err)
	}
	defer topics.Close()

	result, err = measure(ctx, w, r.Plan, topics, r.TopRate)
	if w == Send {
		r.TopRate = result.SendRate
	}
	if !r.Plan.Keep {
		// An interrupted run clears up too.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.Plan.WaitLimit)
		defer cancel()
		if failure := topics.Delete(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("delete its topics: %w", failure))
		}
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", w, err)
	}
	return result, nil
}

// run is one workload under way. Its times count from start.
type run struct {
	plan   Plan
	topics Topics
	start  time.Time
	ledger ledger
	result Result
	timer  *time.Timer // for the waits of the goroutine that runs the workload

	released atomic.Int64 // for progress reports

	workers sync.WaitGroup
	fail    context.CancelCauseFunc // ends the workload and its workers
}

func measure(ctx context.Context, w Workload, plan Plan, topics Topics, topRate float64) (Result, error) {
	r := &run{plan: plan, topics: topics, start: time.Now(), timer: time.NewTimer(0)}
	r.result = Result{Workload: w, Start: r.start, BodyBytes: plan.BodyBytes}
	ctx, r.fail = context.WithCancelCause(ctx)
	if plan.Progress != nil {
		r.workers.Go(func() { r.reportProgress(ctx, w) })
	}
	err := r.runWorkload(ctx, w, topRate)
	r.fail(nil)
	r.workers.Wait()

	totals := r.ledger.totals()
	r.result.Tally = totals.Tally
	r.result.SendRate = perSecond(totals.Acknowledged, totals.lastAnswer)
	r.result.Latency, r.result.Lateness = r.ledger.percentiles()
	if err != nil {
		return r.result, err
	}
	return r.result, totals.err()
}

func (r *run) now() time.Duration { return time.Since(r.start) }

func (r *run) sleepUntil(ctx context.Context, t time.Duration) error {
	if wait := t - r.now(); wait > 0 {
		r.timer.Reset(wait)
		select {
		case <-r.timer.C:
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return nil
}

func (r *run) reportProgress(ctx context.Context, w Workload) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-tick:
			totals := r.ledger.totals()
			r.plan.Progress(Progress{w, r.now(), totals.Acknowledged, r.released.Load(), totals.received})
		case <-ctx.Done():
			return
		}
	}
}
