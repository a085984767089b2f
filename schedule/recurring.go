package schedule

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/schedule/recurrence"
	"github.com/tminusmq/tminus/transport"
)

const (
	// lateLimit is how late an occurrence may be under [transport.MissedNone]. It
	// outlasts a failover, and a burst of other schedules.
	lateLimit = time.Minute

	// maxTimesPerFiring leaves most of a step to others while one schedule catches up.
	maxTimesPerFiring = 128

	// skipsPerMessage is how many skipped occurrences count as one message of a quota.
	skipsPerMessage = 16

	// recheckInterval is how soon schedules go on after a full disk, or a topic's return.
	recheckInterval = time.Second
)

// runSchedules sends the occurrences of recurring schedules, one bounded step at a time.
func (s scheduler) runSchedules(ctx context.Context) {
	quota := defaultQuota
	for ctx.Err() == nil {
		changed := s.state.WatchSchedules()
		switch next := s.state.View().NextOccurrence(); {
		case next.IsZero() || next.After(s.leader.Now()):
			s.sleep(ctx, next, changed)
		case s.leader.CheckRoom() != nil: // unlike a timer, an occurrence has no room set aside
			s.sleep(ctx, s.leader.Now().Add(recheckInterval), nil)
		default:
			start := time.Now()
			sent, err := s.fireSchedules(quota)
			if err != nil {
				return
			}
			quota = nextQuota(quota, sent, time.Since(start))
		}
	}
}

// fireSchedules takes one step. It fails when the term ends.
func (s scheduler) fireSchedules(quota command.Quota) (sent int, _ error) {
	now := s.leader.Now()
	due, err := s.state.View().DueSchedules(now, quota.Messages)
	if err != nil {
		return 0, err
	}
	var step command.FireSchedules
	var skipping string
	for _, schedule := range due {
		if quota.Messages <= 0 || quota.Bytes <= 0 {
			break
		}
		rule, err := recurrence.Parse(schedule.Timing)
		if err != nil {
			s.pauseUnreadable(schedule, err)
			continue
		}
		firing := planFiring(schedule, rule, now.UnixMilli(), &quota)
		step.Firings = append(step.Firings, firing)
		if firing.Skipped > 0 {
			skipping = schedule.Name
		}
	}
	result, err := s.leader.Apply(&step)
	if result.Skipped > 0 {
		s.Logger.Info("skipped occurrences that were missed or paused; tminus schedule list has each schedule's count",
			zap.Int64("occurrences", result.Skipped), zap.String("oneOfTheSchedules", skipping))
	}
	return result.Count, err
}

// pauseUnreadable is for a schedule that another leader accepted, such as in a zone that
// this node lacks. It would otherwise stay at the head of the due order.
func (s scheduler) pauseUnreadable(schedule fsm.Schedule, cause error) {
	if _, err := s.leader.Apply(&command.PauseSchedule{Name: schedule.Name, Topic: schedule.Topic, Paused: true}); err == nil {
		s.Logger.Error("paused a schedule whose times this node cannot work out", zap.String("schedule", schedule.Name), zap.Error(cause))
	}
}

// planFiring deals with a schedule's due occurrences, as far as the quota goes.
func planFiring(s fsm.Schedule, rule recurrence.Rule, nowMillis int64, quota *command.Quota) command.Firing {
	f := command.Firing{Name: s.Name, Revision: s.Revision, Next: s.Next}
	for f.Next != 0 && f.Next <= nowMillis && len(f.Times) < maxTimesPerFiring && quota.Messages > 0 && quota.Bytes > 0 {
		at := f.Next
		f.Next = rule.After(at)
		if isSkipped(s, at, f.Next, nowMillis) {
			if f.Skipped%skipsPerMessage == 0 {
				quota.Messages--
			}
			f.Skipped++
			continue
		}
		quota.Spend(int32(s.TemplateBytes))
		f.Times = append(f.Times, at)
		if s.Sent+int64(len(f.Times)) == s.Timing.Count {
			f.Next = 0
		}
	}
	return f
}

// isSkipped decides on the due occurrence at a time, given the one after it.
func isSkipped(s fsm.Schedule, at, next, nowMillis int64) bool {
	superseded := next != 0 && next <= nowMillis
	switch {
	case at <= s.Resumed:
		return true
	case s.Timing.Missed == transport.MissedLatest:
		return superseded
	case s.Timing.Missed == transport.MissedNone:
		return superseded || nowMillis-at > lateLimit.Milliseconds()
	}
	return false
}

// runUnblocking lets blocked schedules go on when their topics take messages again.
func (s scheduler) runUnblocking(ctx context.Context) {
	for ctx.Err() == nil {
		changed := s.state.WatchMetadata()
		if s.state.View().ScheduleTotals().Blocked > 0 {
			if err := s.unblockSchedules(); err != nil {
				return
			}
			s.sleep(ctx, s.leader.Now().Add(recheckInterval), nil) // metadata can change all the time
		}
		s.sleep(ctx, time.Time{}, changed)
	}
}

func (s scheduler) unblockSchedules() error {
	var cursor []byte
	for {
		names, next, err := s.state.View().UnblockableSchedules(cursor, defaultQuota.Messages)
		if err == nil && len(names) > 0 {
			_, err = s.leader.Apply(&command.UnblockSchedules{Names: names})
		}
		if err != nil || next == nil {
			return err
		}
		cursor = next
	}
}
