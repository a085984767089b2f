package core

import (
	"cmp"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

// ResetRequest moves a group in a topic.
type ResetRequest struct {
	GroupTopic
	Millis int64 // go to the first message stored at or after this Unix time
	ToEnd  bool  // or skip all that the queues hold
	Force  bool  // also move forward; otherwise a queue is only ever rewound

	QueueID *int32 // picks one queue
	Offset  *int64 // with QueueID, takes the place of the time
}

// QueueOffset is a place in a queue.
type QueueOffset struct {
	Queue  Queue
	Offset int64
}

// Reset moves a group, whether or not its consumers are running, and returns the offsets now
// in force. A running consumer's pulls and commits are told so until it has followed.
// The group's leases end in each queue that is moved. Of a broadcast, only the running members are moved.
var Reset = declare(Spec{Name: "reset", Class: Change},
	func(u *auth.User, r ResetRequest) error { return cmp.Or(u.MayManageGroup(r.Group), u.MayRead(r.Topic)) }, afterBarrier((*call).reset))

func (c *call) reset(r ResetRequest) (inForce []QueueOffset, _ error) {
	lags, err := c.queuesToReset(r)
	if err != nil {
		return nil, err
	}
	if c.broadcasts(r.GroupTopic) {
		return c.resetBroadcast(r, lags)
	}
	reset := &command.Reset{Group: r.Group, Topic: r.Topic}
	for _, lag := range lags {
		offset, err := c.resetTarget(r, lag)
		if err != nil {
			return nil, err
		}
		exactly := r.Force || r.isExact()
		moves := exactly || offset <= lag.Next || offset < lag.Cursor
		if !exactly {
			offset = min(offset, lag.Next) // with leases, a rewind must not skip one that is open
		}
		if moves {
			reset.Offsets = append(reset.Offsets, command.QueueOffset{QueueID: lag.Queue.ID, Offset: offset})
		}
		inForce = append(inForce, QueueOffset{Queue(lag.Queue), offset})
	}
	if err := c.applyPausing(r.Group, reset); err != nil {
		return nil, err
	}
	c.rates.forget(r.Group)
	c.audit("reset a group", zap.String("group", r.Group), zap.String("topic", r.Topic), zap.Reflect("offsets", reset.Offsets))
	return inForce, nil
}

func (r ResetRequest) isExact() bool { return r.QueueID != nil && r.Offset != nil }

func (c *call) queuesToReset(r ResetRequest) ([]fsm.Lag, error) {
	if _, err := c.state.View().Group(r.Group); err != nil {
		return nil, err
	}
	lags, err := c.state.View().Lags(r.Group, r.Topic)
	if err != nil || r.QueueID == nil {
		return lags, err
	}
	if queues := len(lags); int(*r.QueueID) >= queues {
		return nil, fmt.Errorf("%w: %d; the topic %q has queues 0 to %d", command.ErrNoQueue, *r.QueueID, r.Topic, queues-1)
	}
	return slices.DeleteFunc(lags, func(lag fsm.Lag) bool { return lag.Queue.ID != *r.QueueID }), nil
}

func (c *call) resetTarget(r ResetRequest, lag fsm.Lag) (int64, error) {
	switch {
	case r.isExact() && (*r.Offset < lag.Min || *r.Offset > lag.Max):
		return 0, invalidf("the offset %d is outside queue %d of %q; give %d to %d", *r.Offset, lag.Queue.ID, r.Topic, lag.Min, lag.Max)
	case r.isExact():
		return *r.Offset, nil
	case r.ToEnd:
		return lag.Max, nil
	}
	return c.state.View().OffsetAt(lag.Queue, r.Millis)
}
