package workload

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// raceMargin is how far from a deadline, on either side, a request is aimed.
	raceMargin = 30 * time.Millisecond
	// sleeperOdds makes one contested message in so many a sleeper: it stays
	// pending for the whole run, so retention has to carry it forward.
	sleeperOdds = 25
	// keyedAttempts is how often a request with an idempotency key is tried.
	keyedAttempts = 4
)

// race sends delayed messages, and has two contenders cancel or move each one
// just as it falls due.
func (p *process) race(ctx context.Context) {
	contenders := [...]*session{p.newSession(), p.newSession()}
	defer contenders[0].close()
	defer contenders[1].close()
	var latency time.Duration // of the last send, so that a slow machine still has close races
	every(ctx, sendInterval, func() {
		m := p.newMessage()
		m.kind = history.Contested
		sleeper := p.random.IntN(sleeperOdds) == 0
		switch {
		case sleeper:
			m.delay = p.levels[distantLevel]
		case p.random.IntN(3) == 0:
			m.level = contestedLevel
		default:
			m.delay = 2 * (raceMargin + latency.Truncate(time.Millisecond))
		}
		send, offsetID := p.sendRaw(ctx, contenders[0], m)
		if send.Outcome != history.Done || sleeper {
			return
		}
		latency = min(send.End-send.Start, time.Second)

		selectors := []remoting.Selector{{Topic: Topic, ID: offsetID}, {Topic: Topic, ID: m.uniqueKey()}, {Topic: Topic, Key: m.id}}
		var both sync.WaitGroup
		for i, s := range contenders {
			header := &remoting.AmendHeader{Selector: selectors[p.random.IntN(len(selectors))]}
			if p.random.IntN(2) == 0 {
				header.IdempotencyKey = fmt.Sprint(m.id, "/", i)
			}
			cancel := p.random.IntN(2) == 0
			if !cancel {
				header.AfterMillis = p.random.Int64N(3) * raceMargin.Milliseconds()
			}
			aim := send.Start + send.Delay + time.Duration(float64(raceMargin)*(2*p.random.Float64()-1))
			both.Go(func() {
				time.Sleep(aim - p.recorder.Now())
				p.amend(ctx, s, m.id, cancel, header)
			})
		}
		both.Wait()
	})
}

// amend records one cancel or move. With an idempotency key it makes several
// attempts, which must count as one.
func (w *Workload) amend(ctx context.Context, s *session, id string, cancel bool, header *remoting.AmendHeader) history.Outcome {
	a := history.Amendment{ID: id, Outcome: history.Refused, Cancel: cancel, After: time.Duration(header.AfterMillis) * time.Millisecond}
	request, attempts := remoting.NewRequest(remoting.RequestMove, header, nil), 1
	if cancel {
		request.Code = remoting.RequestCancel
	}
	if header.IdempotencyKey != "" {
		attempts = keyedAttempts
	}
	a.Start = w.recorder.Now()
	var reply *remoting.Frame
	for ; attempts > 0 && a.Outcome != history.Done; attempts-- {
		var outcome history.Outcome
		if reply, outcome = s.call(ctx, request); outcome != history.Refused {
			a.Outcome = outcome
		}
	}
	a.End = w.recorder.Now()

	if a.Outcome == history.Done {
		var answer remoting.AmendReply
		if err := reply.Decode(&answer); err != nil || answer.Changed > 1 {
			w.recorder.Incident(fmt.Errorf("an amendment of %s was answered with %+v (%w)", id, answer, err))
		}
		a.Changed, a.State, a.Due = answer.Changed > 0, answer.State, w.recorder.At(time.UnixMilli(answer.DueMillis))
		if a.Changed {
			w.inTime.Add(1)
		} else {
			w.tooLate.Add(1)
		}
	}
	w.recorder.Update(func(h *history.History) { h.Amendments = append(h.Amendments, a) })
	return a.Outcome
}

// WakeSleepers moves the sleepers to now, so that the checkers see whether
// they are intact. The producers must have stopped.
func (w *Workload) WakeSleepers(ctx context.Context) error {
	var moves errgroup.Group
	moves.SetLimit(16)
	p := &process{Workload: w, random: w.newRandom()}
	for _, send := range w.recorder.History().Sends {
		if send.Kind != history.Contested || send.Delay != w.levels[distantLevel] || send.Outcome == history.Refused {
			continue
		}
		s := p.newSession()
		moves.Go(func() error {
			defer s.close()
			return rig.Until(ctx, func(ctx context.Context) error {
				header := &remoting.AmendHeader{Selector: remoting.Selector{Topic: Topic, ID: message{id: send.ID}.uniqueKey()}}
				if outcome := w.amend(ctx, s, send.ID, false, header); outcome != history.Done {
					return fmt.Errorf("the move of %s is %s", send.ID, outcome)
				}
				return nil
			})
		})
	}
	return moves.Wait()
}
