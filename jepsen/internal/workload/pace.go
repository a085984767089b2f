package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	releaseRate   = 100
	pacedInterval = 60 * time.Millisecond

	// pauseLength leaves a second that the checkers can judge, whatever a leader's clock says.
	pauseLength = 2 * time.Second

	// lateEffect is how long after its end a request with an unknown outcome is
	// taken to be able to arrive. It outlasts the faults that hold requests up.
	lateEffect = 20 * time.Second
)

// producePaced sends timers and level messages to the paced topic.
func (p *process) producePaced(ctx context.Context) {
	p.repeat(ctx, pacedInterval, func(ctx context.Context, s *session) error {
		m := message{id: fmt.Sprint(p.name, "-", p.sequence), level: contestedLevel}
		if p.random.IntN(3) > 0 {
			m.level, m.delay = 0, time.Duration(50+p.random.IntN(250))*time.Millisecond
		}
		timer, err := p.sendTimer(ctx, s, p.pacedTopic(), m)
		if err == nil {
			p.recordScheduler(func(s *history.Scheduler) { s.PacedSends = append(s.PacedSends, timer) })
		}
		return err
	})
}

// pauseReleases pauses and resumes the paced topic.
func (p *process) pauseReleases(ctx context.Context) {
	var certainFrom history.Time // before it, an old request to resume may end a pause
	p.repeat(ctx, 2*pauseLength, func(ctx context.Context, s *session) error {
		asked := p.recorder.Now()
		if _, _, err := s.insist(ctx, p.pauseRequest(true)); err != nil {
			return err
		}
		if pause := p.waitInPause(); asked >= certainFrom {
			p.recordScheduler(func(s *history.Scheduler) { s.Pauses = append(s.Pauses, pause) })
		}
		_, ambiguous, err := s.insist(ctx, p.pauseRequest(false))
		if ambiguous {
			certainFrom = p.recorder.Now() + lateEffect
		}
		return err
	})
}

func (w *Workload) waitInPause() history.Pause {
	start := w.recorder.Now()
	time.Sleep(pauseLength)
	return history.Pause{Start: start, End: w.recorder.Now()}
}

func (w *Workload) pauseRequest(paused bool) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestPauseReleases, &remoting.PauseHeader{Topic: w.pacedTopic(), Paused: paused}, nil)
}
