package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// checkWritable refuses a send if this Raft group has been made read-only. A retry
// is still accepted: it belongs to a message that the group has already.
func (l *leader) checkWritable(topic string) error {
	s := l.state.View().BrokerState()
	if s.Mode == transport.ModeWritable || l.cluster.Now().Before(s.ClosesAt) || s.Mode == transport.ModeReadOnly && isRetryTopic(topic) {
		return nil
	}
	// On this code, clients try another broker name.
	return transport.Errorf(transport.ReplyUnavailable, "the broker %q is %s, so nothing was done; send to another", l.config.BrokerName, s.Mode)
}

// ReportBroker counts what would be lost with this Raft group.
var ReportBroker = declare(Spec{Name: "report broker", Class: Repeatable}, monitors, asReport((*call).reportBroker))

func (l *leader) reportBroker(None) (transport.BrokerReport, error) {
	brokerState := l.state.View().BrokerState()
	report := transport.BrokerReport{Name: l.config.BrokerName, Mode: brokerState.Mode}
	if l.cluster.Now().Before(brokerState.ClosesAt) {
		report.ClosesAt = brokerState.ClosesAt
	}
	// A schedule that is deleted from here on has left its last occurrence for the counts below.
	report.Schedules = l.state.View().ScheduleTotals().Count
	// Messages go from pending to unconsumed and, when they fail, back. With the
	// pending counted on both sides, none can slip between the two counts.
	before, err := l.countAllPending()
	if err == nil {
		report.Unconsumed, report.DeadLetters, err = l.countQueued()
	}
	after, afterErr := l.countAllPending()
	report.Pending = cmp.Or(after, before)
	return report, cmp.Or(err, afterErr)
}

func (l *leader) countAllPending() (int64, error) {
	count := l.state.View().TimerBacklog().Pending
	for level := 1; level <= command.MaxLevels; level++ {
		backlog, err := l.state.View().LevelBacklog(level)
		if err != nil {
			return 0, err
		}
		count += backlog.Pending
	}
	return count, nil
}

func (l *leader) countQueued() (unconsumed, deadLetters int64, err error) {
	groups, err := l.GroupReports()
	followed := map[string]bool{}
	for _, g := range groups {
		unconsumed, deadLetters = unconsumed+g.Behind, deadLetters+g.DeadLetters
		for _, t := range g.Topics {
			followed[t.Topic] = true
		}
	}
	topics, listErr := l.state.View().SharedTopics()
	for _, t := range topics {
		if followed[t.Name] || strings.HasPrefix(t.Name, transport.DeadLetterPrefix) {
			continue
		}
		for id := range max(t.ReadQueues, t.WriteQueues) {
			bounds, boundsErr := l.state.View().Bounds(command.QueueID{Topic: t.Name, ID: id})
			unconsumed, err = unconsumed+bounds.Max-bounds.Min, cmp.Or(err, unlessGone(boundsErr))
		}
	}
	return unconsumed, deadLetters, cmp.Or(err, listErr)
}

// BrokerModeRequest goes to the broker that it names or, with [transport.ModeRemoved],
// also to the others, which then forget that one.
type BrokerModeRequest struct {
	Broker string
	Mode   transport.BrokerMode

	GraceMillis int64 // how long a broker that becomes read-only still accepts sends
	Force       bool  // remove it whatever it holds
}

// SetBrokerMode sets the part that a Raft group takes in the cluster.
var SetBrokerMode = declare(Spec{Name: "set broker mode", Class: Idempotent}, admins, afterBarrier((*call).setBrokerMode))

func (c *call) setBrokerMode(r BrokerModeRequest) (None, error) {
	plan := c.planOwnMode
	if r.Broker != c.config.BrokerName {
		plan = c.planForgetting
	}
	change, err := plan(r)
	if err == nil {
		_, err = c.log.Apply(change)
	}
	if err == nil {
		c.audit("an operator has set the mode of a broker", zap.String("broker", r.Broker), zap.String("mode", string(r.Mode)), zap.Bool("force", r.Force))
	}
	return None{}, err
}

func (l *leader) planOwnMode(r BrokerModeRequest) (command.Command, error) {
	takesOver := func(b transport.BrokerStatus) bool {
		return b.Name != r.Broker && b.Up && !b.Waiting && b.Mode == transport.ModeWritable
	}
	closes := r.Mode == transport.ModeReadOnly || r.Mode == transport.ModeRemoved
	if closes && l.state.View().BrokerState().Mode == transport.ModeWritable && !slices.ContainsFunc(l.cluster.Brokers(), takesOver) {
		return nil, invalidf("no broker but %q is up and writable, so nothing could be sent; add or start one first", r.Broker)
	}
	if r.Mode != transport.ModeRemoved {
		return &command.SetMode{Mode: r.Mode, Grace: time.Duration(min(max(r.GraceMillis, 0), command.MaxDelay.Milliseconds())) * time.Millisecond}, nil
	}
	report, err := l.reportBroker(None{})
	if err == nil && !r.Force && report.Mode != transport.ModeRemoved && !report.Drained() {
		var open string
		if report.Mode == transport.ModeWritable || !report.ClosesAt.IsZero() {
			open = " and still accepts sends"
		}
		if report.Schedules > 0 {
			open += fmt.Sprintf(", and has recurring schedules (%d)", report.Schedules)
		}
		err = invalidf("the broker %q holds %d pending and %d unconsumed messages%s; drain it first",
			r.Broker, report.Pending, report.Unconsumed, open)
	}
	return &command.SetMode{Mode: r.Mode}, err
}

// planForgetting is for a group that may be down, and so cannot say itself that it was removed.
func (l *leader) planForgetting(r BrokerModeRequest) (command.Command, error) {
	neighbour, known := l.state.View().BrokerState().Neighbour(r.Broker)
	switch {
	case r.Mode != transport.ModeRemoved || !r.Force:
		return nil, invalidf("this is the broker %q; of %.130q it can only note a removal by force", l.config.BrokerName, r.Broker)
	case !known:
		return nil, transport.Errorf(transport.ReplyNotFound, "the broker %q knows no broker %.130q", l.config.BrokerName, r.Broker)
	}
	neighbour.Removed = true
	return &command.PutNeighbour{Neighbour: neighbour}, nil
}
