package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	scheduleInterval = time.Second // the shortest that there is
	scheduleOwners   = 3
	shortCount       = 2
)

// addLasting adds the schedules that run through all faults: one by an interval, and one by the calendar.
func (p *process) addLasting(ctx context.Context) {
	s := p.newSession()
	defer s.close()
	for name, schedule := range map[string]transport.Schedule{
		"every": {Every: transport.Interval(scheduleInterval)},
		"cron":  {Cron: "* * * * * *", Zone: "Europe/Berlin"},
	} {
		schedule.Name, schedule.Start = p.name+name, time.Now().Truncate(time.Second)
		life, _, err := p.addSchedule(context.WithoutCancel(ctx), s, schedule)
		if err != nil {
			p.recorder.Incident(err)
		}
		p.recordSchedule(life)
	}
}

// ownSchedules adds short schedules, and in turn leaves one alone, pauses one, deletes one,
// and has one skip what it misses.
func (p *process) ownSchedules(ctx context.Context) {
	p.repeat(ctx, 2*scheduleInterval, func(ctx context.Context, s *session) error {
		const alone, paused, deleted, skipping, turns = 0, 1, 2, 3, 4
		schedule := transport.Schedule{
			Name: fmt.Sprint(p.name, "-", p.sequence), Every: transport.Interval(scheduleInterval), Count: shortCount,
			Start: time.Now().Add(time.Duration(50+p.random.IntN(100)) * time.Millisecond).Truncate(time.Millisecond),
		}
		turn := (p.index + p.sequence) % turns
		if turn == skipping {
			schedule.Missed = transport.MissedLatest
		}
		life, ambiguous, err := p.addSchedule(ctx, s, schedule)
		switch {
		case err != nil:
			return err
		case turn == paused:
			err = p.pauseSchedule(ctx, s, &life)
		case turn == deleted && !ambiguous: // or an earlier attempt could add it again
			time.Sleep(time.Duration(p.random.Int64N(int64(scheduleInterval / 3))))
			_, _, err = s.insist(ctx, remoting.NewRequest(remoting.RequestDeleteSchedule, nil, remoting.EncodeBody(p.refOf(life.Name))))
			life.Deleted = p.recorder.Now()
		}
		p.recordSchedule(life)
		return err
	})
}

func (w *Workload) addSchedule(ctx context.Context, s *session, schedule transport.Schedule) (_ history.Schedule, ambiguous bool, _ error) {
	schedule.Topic, schedule.Body = w.jobsTopic(), []byte(schedule.Name)
	_, ambiguous, err := s.insist(ctx, remoting.NewRequest(remoting.RequestAddSchedule, nil, remoting.EncodeBody(schedule)))
	return history.Schedule{
		Name: schedule.Name, Added: w.recorder.Now(), Start: w.recorder.At(schedule.Start), Interval: scheduleInterval,
		Count: schedule.Count, MaySkip: schedule.Missed == transport.MissedLatest,
	}, ambiguous, err
}

func (w *Workload) pauseSchedule(ctx context.Context, s *session, life *history.Schedule) error {
	life.MaySkip = true
	if _, _, err := s.insist(ctx, w.schedulePauseRequest(life.Name, true)); err != nil {
		return err
	}
	life.Pause = w.waitInPause()
	_, _, err := s.insist(ctx, w.schedulePauseRequest(life.Name, false))
	return err
}

func (w *Workload) recordSchedule(life history.Schedule) {
	w.recordScheduler(func(s *history.Scheduler) { s.Schedules = append(s.Schedules, life) })
}

// settleSchedules stops the lasting schedules, and fails until the others have finished.
func (w *Workload) settleSchedules(ctx context.Context) (map[string]history.ScheduleCounts, error) {
	counts := make(map[string]history.ScheduleCounts)
	var unsettled error
	for report, err := range w.client.ListSchedules(ctx, client.ScheduleQuery{Topic: w.jobsTopic()}) {
		if err != nil {
			return nil, err
		}
		counts[report.Name] = history.ScheduleCounts{Sent: report.Sent, Skipped: report.Skipped}
		lasting := report.Count == 0
		if report.State == transport.ScheduleFinished || lasting && report.State == transport.SchedulePaused {
			continue
		}
		unsettled = fmt.Errorf("the schedule %s is %s", report.Name, report.State)
		if lasting || report.State == transport.SchedulePaused { // by an attempt that took effect late
			if _, err := w.cluster.Call(ctx, w.schedulePauseRequest(report.Name, lasting)); err != nil {
				return nil, err
			}
		}
	}
	return counts, unsettled
}

func (w *Workload) refOf(name string) transport.ScheduleRef {
	return transport.ScheduleRef{Name: name, Topic: w.jobsTopic()}
}

func (w *Workload) schedulePauseRequest(name string, paused bool) *remoting.Frame {
	pause := transport.SchedulePause{ScheduleRef: w.refOf(name), Paused: paused}
	return remoting.NewRequest(remoting.RequestPauseSchedule, nil, remoting.EncodeBody(pause))
}
