package load

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"
)

// maxFailedInARow ends a run against a broker that has gone, or takes nothing.
const maxFailedInARow = 1000

// traffic says what a workload sends.
type traffic struct {
	bodyBytes int
	batch     int     // messages in a request
	inFlight  int     // requests
	rate      float64 // requests a second, or 0 for as fast as they are answered

	// A message is due at the fixed time dueAt, or else after delay.
	dueAt, delay time.Duration
	level        int
}

// slot is a request, and what the ledger must be told of it.
type slot struct {
	Request
	first int64
	began time.Duration
}

// sender keeps a bounded number of requests in flight.
type sender struct {
	*run
	traffic
	free  chan *slot
	slots int // how many have been made
}

// send sends for the plan's duration, and waits for the answers. It returns when
// the last message is due.
func (r *run) send(ctx context.Context, t traffic) (lastDue time.Duration, err error) {
	r.result.OfferedRate = t.rate
	s := &sender{run: r, traffic: t, free: make(chan *slot, t.inFlight)}
	for n := int64(0); r.plan.Messages <= 0 || n*int64(t.batch) < r.plan.Messages; n++ {
		// At a fixed rate each send has its scheduled time. A broker that stalls
		// moves none of them, so it is charged for all the sends that it holds up.
		scheduled := r.now()
		if t.rate > 0 {
			scheduled = time.Duration(float64(n) / t.rate * float64(time.Second))
		}
		if n > 0 && scheduled >= r.plan.Duration {
			break
		}
		if err := r.sleepUntil(ctx, scheduled); err != nil {
			return 0, err
		}
		next, err := s.take(ctx)
		if err != nil {
			return 0, err
		}
		lastDue = s.launch(next, scheduled)
	}
	for range s.slots {
		if _, err := s.awaitAnswer(ctx); err != nil {
			return 0, err
		}
	}
	if totals := r.ledger.totals(); totals.Acknowledged == 0 {
		return 0, fmt.Errorf("every send failed, the first with: %s", totals.FirstFailure)
	}
	return lastDue, nil
}

func (s *sender) launch(next *slot, scheduled time.Duration) (due time.Duration) {
	now := s.now()
	next.first, next.began = s.ledger.issue(s.batch), now
	if s.rate > 0 {
		next.began = scheduled
	}
	due = next.began
	if s.dueAt > 0 || s.delay > 0 {
		due = max(s.dueAt, now+s.delay)
		next.Due = s.start.Add(due)
	}
	for i, body := range next.Bodies {
		stamp(body, next.first+int64(i), due)
	}
	s.topics.Send(&next.Request)
	return due
}

// take returns a slot that is not in flight, and makes one only if it must.
func (s *sender) take(ctx context.Context) (*slot, error) {
	if totals := s.ledger.totals(); totals.failedInARow >= maxFailedInARow {
		return nil, fmt.Errorf("%d sends in a row failed; the run's first failure was: %s", totals.failedInARow, totals.FirstFailure)
	}
	if len(s.free) > 0 || s.slots == s.inFlight {
		return s.awaitAnswer(ctx)
	}
	s.slots++
	made := &slot{Request: Request{Level: s.level, Bodies: make([][]byte, s.batch)}}
	for i := range made.Bodies {
		made.Bodies[i] = make([]byte, s.bodyBytes)
		rand.Read(made.Bodies[i]) // so that nothing can be gained by compressing
	}
	made.Done = func(err error) {
		s.ledger.answer(made.first, s.batch, made.began, s.now(), err)
		s.free <- made
	}
	return made, nil
}

func (s *sender) awaitAnswer(ctx context.Context) (*slot, error) {
	if len(s.free) > 0 { // the usual case, which needs no timer
		return <-s.free, nil
	}
	s.timer.Reset(s.plan.WaitLimit)
	select {
	case answered := <-s.free:
		return answered, nil
	case <-s.timer.C:
		return nil, fmt.Errorf("the broker has answered no send for %s", s.plan.WaitLimit)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
