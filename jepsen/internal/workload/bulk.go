package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	bulkInterval = 500 * time.Millisecond
	bulkTimers   = 24
	bulkShift    = 400 * time.Millisecond

	// The first half of a change's timers are due after this, and so surely pending when it starts.
	safeDelay = 1500 * time.Millisecond
)

// changeInBulk sends some timers, and cancels or shifts most of them while the last ones fall due.
func (p *process) changeInBulk(ctx context.Context) {
	p.repeat(ctx, bulkInterval, func(ctx context.Context, s *session) error {
		change := history.BulkChange{ID: fmt.Sprint(p.name, "-", p.sequence), Shift: time.Duration(p.sequence%2) * bulkShift}
		for i := range bulkTimers {
			list, m := &change.Selected, message{id: fmt.Sprint(change.ID, "/picked/", i), delay: safeDelay}
			if i%4 == 0 {
				list, m.id = &change.Others, fmt.Sprint(change.ID, "/other/", i)
			}
			if i >= bulkTimers/2 {
				m.delay = time.Duration(1+p.random.Int64N(2*raceMargin.Milliseconds())) * time.Millisecond
			}
			timer, err := p.sendTimer(ctx, s, p.jobsTopic(), m)
			if err != nil {
				return err
			}
			*list = append(*list, timer)
		}
		if err := p.runBulkChange(ctx, s, &change); err != nil {
			return err
		}
		p.recordScheduler(func(s *history.Scheduler) { s.BulkChanges = append(s.BulkChanges, change) })
		p.bulkChanged.Add(1)
		return nil
	})
}

// runBulkChange repeats the start, which under the same id only reports how far the change has come.
func (w *Workload) runBulkChange(ctx context.Context, s *session, change *history.BulkChange) error {
	start := remoting.NewRequest(remoting.RequestStartBulkChange, &remoting.StartBulkChangeHeader{
		BulkChangeHeader: remoting.BulkChangeHeader{Topic: w.jobsTopic(), ID: change.ID},
		KeyPrefix:        change.ID + "/picked/", Cancel: change.Shift == 0, ShiftMillis: change.Shift.Milliseconds(),
	}, nil)
	return rig.Until(ctx, func(ctx context.Context) error {
		reply, _, err := s.insist(ctx, start)
		var progress transport.BulkChange
		if err == nil {
			err = remoting.DecodeReply(reply, &progress)
		}
		if err != nil {
			return err
		}
		change.Ended, change.Changed, change.TooLate = w.recorder.Now(), progress.Changed, progress.TooLate
		change.Started = cmp.Or(change.Started, change.Ended)
		if !progress.Done {
			return fmt.Errorf("the bulk change %s has not ended", change.ID)
		}
		return nil
	})
}
