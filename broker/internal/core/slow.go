package core

import (
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

// backlogStart is where a group's backlog in one queue begins in the commit log.
type backlogStart struct {
	queue    command.QueueID
	position int64
}

// backlogStarts leaves out the queues in which the group has never committed. It
// may yet choose to start at their end. Open leases are no backlog: one message that
// waits for its retry must not make a group seem slow.
func (l *leader) backlogStarts(group string) (starts []backlogStart, err error) {
	lags, err := l.state.View().GroupLags(group)
	for _, lag := range lags {
		if !lag.Committed || lag.Cursor == lag.Max {
			continue
		}
		next, found, err := l.messageAt(lag.Queue, lag.Cursor)
		if found {
			starts = append(starts, backlogStart{lag.Queue, next.Position})
		} else if errors.Is(err, fsm.ErrClosed) {
			return nil, err
		}
	}
	return starts, err
}

// bytesBehind returns how far a group's oldest unconsumed message is from the end
// of the commit log. That is RocketMQ's measure: it says how cold the reads are.
func (l *leader) bytesBehind(group string) (most int64, err error) {
	starts, err := l.backlogStarts(group)
	end := l.state.View().Progress().LogEnd
	for _, start := range starts {
		most = max(most, end-start.position)
	}
	return most, err
}

// stopSlowGroups switches off the running groups that are too far behind, if the
// settings ask for that.
func (l *leader) stopSlowGroups() error {
	limit, enforced := l.state.View().SlowGroupLimit()
	if !enforced || l.state.View().Progress().LogEnd <= limit {
		return nil
	}
	for _, name := range l.state.View().Groups() {
		reason, err := l.whyTooSlow(name, limit)
		if err == nil && reason != "" {
			if err = l.applyPausing(name, &command.PutGroup{Name: name, Off: reason}); err == nil {
				l.logger.Warn("switched off a slow group", zap.String("group", name), zap.String("reason", reason))
			}
		}
		if err != nil && !errors.Is(err, command.ErrNoGroup) {
			return err
		}
	}
	return nil
}

func (l *leader) whyTooSlow(name string, limit int64) (reason string, err error) {
	g, err := l.state.View().Group(name)
	if err != nil || g.Off != "" {
		return "", err
	}
	starts, err := l.backlogStarts(name)
	end := l.state.View().Progress().LogEnd
	for _, start := range starts {
		behind, pardoned := end-start.position, int64(0)
		if start.position < g.LagAllowance.Until {
			pardoned = g.LagAllowance.Bytes
		}
		if l.isReading(name, start.queue.Topic) && behind-pardoned > limit {
			return fmt.Sprintf("it fell %d bytes behind in queue %d of %s, and consumerFallbehindThreshold is %d",
				behind, start.queue.ID, start.queue.Topic, limit), nil
		}
	}
	return "", err
}
