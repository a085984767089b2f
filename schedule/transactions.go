package schedule

import (
	"context"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/record"
)

// checkPollInterval is how closely a check-back keeps to its time. Nearly all
// transactions end long before it, so none is given a timer of its own.
const checkPollInterval = 250 * time.Millisecond

// runChecks asks producers about half messages that they have not decided on.
func (s scheduler) runChecks(ctx context.Context) {
	for ctx.Err() == nil {
		halves, err := s.state.View().OverdueHalves(s.leader.Now(), defaultQuota)
		if err != nil || len(halves) == 0 || s.check(halves) != nil {
			s.sleep(ctx, s.leader.Now().Add(checkPollInterval), nil)
		}
	}
}

func (s scheduler) check(halves []fsm.Half) error {
	// A check counts only if it reached a producer, so that an application that
	// is down for a night does not lose its transactions.
	reschedule := &command.RescheduleCheck{After: s.CheckInterval}
	for _, half := range halves {
		switch r := half.Record; {
		case half.Checks >= s.MaxChecks:
			s.Logger.Warn("giving up on a transaction; its message is kept in TRANS_CHECK_MAX_TIME_TOPIC",
				zap.String("topic", r.Topic), zap.String("id", r.Properties.Get(record.PropertyUniqueKey)), zap.Int("checks", half.Checks))
			group := r.Properties.Get(record.PropertyProducerGroup)
			if _, err := s.leader.Apply(&command.EndTransaction{Position: r.Position, ProducerGroup: group, Decision: command.Abandon}); err != nil {
				return err
			}
		case s.leader.CheckBack(withCheckNumber(half)):
			reschedule.Asked = append(reschedule.Asked, r.Position)
		default:
			reschedule.Unasked = append(reschedule.Unasked, r.Position)
		}
	}
	_, err := s.leader.Apply(reschedule)
	return err
}

// withCheckNumber returns a half message with the number of its next check, by which
// applications decide when to give up and roll back.
func withCheckNumber(half fsm.Half) record.Record {
	r := half.Record
	r.Properties = r.Properties.With(record.PropertyCheckTimes, strconv.Itoa(half.Checks+1))
	return r
}
