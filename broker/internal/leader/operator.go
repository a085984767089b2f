package leader

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// This file has the requests by which an operator lets messages go.

func (c *call) resume() error {
	return c.propose(&command.HoldReleases{Hold: false}, func(command.Result) error {
		c.logger.Info("an operator has resumed releases", zap.Stringer("by", c.client.address))
		return c.succeed(nil, nil)
	})
}

func (c *call) acceptClocks() error {
	return c.background(func() error {
		step := c.cluster.ClockStep()
		if err := c.cluster.AcceptClocks(c.term); errors.Is(err, cluster.ErrClocksDisagree) {
			return invalid(err)
		} else if err != nil {
			return err
		}
		c.logger.Info("an operator has accepted the time of the clocks", zap.Duration("step", step), zap.Stringer("by", c.client.address))
		return c.succeed(nil, nil)
	})
}

func (c *call) setMaxAge() error {
	var h remoting.MaxAgeHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	// What is out of range stays so, and does not overflow.
	age := time.Duration(min(max(h.Millis, -1), command.MaxDelay.Milliseconds()+1)) * time.Millisecond
	return c.propose(&command.SetMaxAge{Topic: h.Topic, MaxAge: age}, func(command.Result) error {
		c.logger.Info("an operator has set a topic's maximum age", zap.String("topic", h.Topic), zap.Duration("maxAge", age),
			zap.Stringer("by", c.client.address))
		return c.succeed(nil, nil)
	})
}

func (c *call) unsubscribe() error {
	var h remoting.UnsubscribeHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	return c.propose(&command.Unsubscribe{Group: h.Group, Topic: h.Topic}, func(command.Result) error {
		c.logger.Info("an operator has unsubscribed a group", zap.String("group", h.Group), zap.String("topic", h.Topic),
			zap.Stringer("by", c.client.address))
		return c.succeed(nil, nil)
	})
}

// deletionQuota is what one request deletes of a group's dead letters.
var deletionQuota = command.Quota{Messages: 1024, Bytes: 2 << 20}

func (c *call) deleteDeadLetters() error {
	var h remoting.DeleteDeadLettersHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	if err := transport.CheckGroup(h.Group); err != nil {
		return invalid(err)
	}
	if h.All == (h.ID != "") {
		return invalid(errors.New("give either the id of a dead letter, or all"))
	}
	return c.afterBarrier(func() error {
		if h.BeforeMillis == 0 {
			h.BeforeMillis = c.state.View().Progress().Time.UnixMilli() + 1
		}
		cmd, err := c.lettersToDelete(h)
		if err != nil {
			return err
		} else if cmd == nil {
			return c.succeed(new(remoting.DeleteDeadLettersReply), nil)
		}
		return c.propose(cmd, func(result command.Result) error {
			c.logger.Info("an operator has deleted dead letters", zap.String("group", h.Group), zap.Int("letters", result.Count),
				zap.Stringer("by", c.client.address))
			return c.succeed(&remoting.DeleteDeadLettersReply{Deleted: int32(result.Count), BeforeMillis: h.BeforeMillis}, nil)
		})
	})
}

// lettersToDelete returns the next step of a deletion, or nil if none is left.
func (l *Leader) lettersToDelete(h remoting.DeleteDeadLettersHeader) (*command.DeleteDeadLetters, error) {
	if !h.All {
		letter, err := l.findLetter(h.Group, h.ID)
		return &command.DeleteDeadLetters{Queue: queueOfRecord(&letter), From: letter.QueueOffset, Until: letter.QueueOffset + 1, Quota: deletionQuota}, err
	}
	t, exists := l.state.View().Topic(transport.DeadLetterPrefix + h.Group)
	if !exists {
		_, err := l.state.View().Group(h.Group)
		return nil, err
	}
	for id := range max(t.ReadQueues, t.WriteQueues) {
		queue := command.QueueID{Topic: t.Name, ID: id}
		bounds, boundsErr := l.state.View().Bounds(queue)
		until, err := l.state.View().OffsetAt(queue, h.BeforeMillis)
		if err := errors.Join(boundsErr, err); err != nil {
			return nil, err
		} else if until > bounds.Min {
			return &command.DeleteDeadLetters{Queue: queue, Until: until, Quota: deletionQuota}, nil
		}
	}
	return nil, nil
}
