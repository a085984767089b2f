package leader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// sendIfOpen is send, unless this Raft group has been made read-only. A retry
// is still accepted: it belongs to a message that the group has already.
func (c *call) sendIfOpen() error {
	brokerState := c.state.View().BrokerState()
	if brokerState.Mode == transport.ModeWritable || c.cluster.Now().Before(brokerState.ClosesAt) {
		return c.send()
	}
	var h remoting.SendHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	} else if brokerState.Mode == transport.ModeReadOnly && isRetryTopic(h.Topic) {
		return c.send()
	}
	// On this code, clients try another broker name.
	return transport.Errorf(transport.ReplyUnavailable, "the broker %q is %s, so nothing was done; send to another", c.conf.BrokerName, brokerState.Mode)
}

// deleteSharedTopic is deleteTopic, such that the topic does not come back from
// the groups that have yet to delete it.
func (c *call) deleteSharedTopic() error {
	var h remoting.TopicHeader
	if c.request.Decode(&h) != nil || command.NewTopic(h.Topic, 1).Check() != nil || len(c.cluster.Brokers()) == 1 {
		return c.deleteTopic()
	}
	return c.propose(&command.MarkTopicsDeleted{Topics: []string{h.Topic}}, func(command.Result) error { return c.background(c.deleteTopic) })
}

func (c *call) brokerReport() error { return query(c, c.reportBroker) }

func (l *Leader) reportBroker() (transport.BrokerReport, error) {
	brokerState := l.state.View().BrokerState()
	report := transport.BrokerReport{Name: l.conf.BrokerName, Mode: brokerState.Mode}
	if l.cluster.Now().Before(brokerState.ClosesAt) {
		report.ClosesAt = brokerState.ClosesAt
	}
	// Messages go from pending to unconsumed and, when they fail, back. With the
	// pending counted on both sides, none can slip between the two counts.
	before, err := l.countPending()
	if err == nil {
		report.Unconsumed, report.DeadLetters, err = l.countQueued()
	}
	after, afterErr := l.countPending()
	report.Pending = cmp.Or(after, before)
	return report, cmp.Or(err, afterErr)
}

func (l *Leader) countPending() (int64, error) {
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

func (l *Leader) countQueued() (unconsumed, deadLetters int64, err error) {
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

func (c *call) setBrokerMode() error {
	var h remoting.BrokerModeHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	return c.afterBarrier(func() error {
		plan := c.planOwnMode
		if h.Broker != c.conf.BrokerName {
			plan = c.planForgetting
		}
		cmd, err := plan(h)
		if err != nil {
			return err
		}
		return c.propose(cmd, func(command.Result) error {
			c.logger.Info("an operator has set the mode of a broker", zap.String("broker", h.Broker),
				zap.String("mode", string(h.Mode)), zap.Bool("force", h.Force), zap.Stringer("by", c.client.address))
			return c.succeed(nil, nil)
		})
	})
}

func (l *Leader) planOwnMode(h remoting.BrokerModeHeader) (command.Command, error) {
	takesOver := func(b transport.BrokerStatus) bool {
		return b.Name != h.Broker && b.Up && !b.Waiting && b.Mode == transport.ModeWritable
	}
	closes := h.Mode == transport.ModeReadOnly || h.Mode == transport.ModeRemoved
	if closes && l.state.View().BrokerState().Mode == transport.ModeWritable && !slices.ContainsFunc(l.cluster.Brokers(), takesOver) {
		return nil, invalid(fmt.Errorf("no broker but %q is up and writable, so nothing could be sent; add or start one first", h.Broker))
	}
	if h.Mode != transport.ModeRemoved {
		return &command.SetMode{Mode: h.Mode, Grace: time.Duration(min(max(h.GraceMillis, 0), command.MaxDelay.Milliseconds())) * time.Millisecond}, nil
	}
	report, err := l.reportBroker()
	if err == nil && !h.Force && report.Mode != transport.ModeRemoved && !report.Drained() {
		var open string
		if report.Mode == transport.ModeWritable || !report.ClosesAt.IsZero() {
			open = " and still accepts sends"
		}
		err = invalid(fmt.Errorf("the broker %q holds %d pending and %d unconsumed messages%s; drain it first",
			h.Broker, report.Pending, report.Unconsumed, open))
	}
	return &command.SetMode{Mode: h.Mode}, err
}

// planForgetting is for a group that may be down, and so cannot say itself that it was removed.
func (l *Leader) planForgetting(h remoting.BrokerModeHeader) (command.Command, error) {
	neighbour, known := l.state.View().BrokerState().Neighbour(h.Broker)
	switch {
	case h.Mode != transport.ModeRemoved || !h.Force:
		return nil, invalid(fmt.Errorf("this is the broker %q; of %.130q it can only note a removal by force", l.conf.BrokerName, h.Broker))
	case !known:
		return nil, transport.Errorf(transport.ReplyNotFound, "the broker %q knows no broker %.130q", l.conf.BrokerName, h.Broker)
	}
	neighbour.Removed = true
	return &command.PutNeighbour{Neighbour: neighbour}, nil
}
