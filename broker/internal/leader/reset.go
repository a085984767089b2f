package leader

import (
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// resetOffset moves a group in a topic, whether or not its consumers are running.
// fsm/reset.go says how those that are come to follow.
func (c *call) resetOffset() error {
	var h remoting.ResetOffsetHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	return c.afterBarrier(func() error {
		lags, err := c.queuesToReset(h)
		if err != nil {
			return err
		}
		reset := &command.Reset{Group: h.Group, Topic: h.Topic}
		reply := remoting.ResetOffsets{Queues: remoting.QueueTable[int64]{}}
		for _, lag := range lags {
			offset, err := c.resetTarget(h, lag)
			if err != nil {
				return err
			}
			if h.Force || offset <= lag.Next || exactOffset(h) {
				reset.Offsets = append(reset.Offsets, command.QueueOffset{QueueID: lag.Queue.ID, Offset: offset})
			} else {
				offset = lag.Next
			}
			reply.Queues[c.wireQueue(lag.Queue)] = offset
		}
		if err := c.applyPausing(h.Group, reset); err != nil {
			return err
		}
		c.rates.forget(h.Group)
		c.logger.Info("reset a group", zap.String("group", h.Group), zap.String("topic", h.Topic),
			zap.Reflect("offsets", reset.Offsets), zap.Stringer("by", c.client.address))
		return c.succeed(nil, remoting.EncodeBody(reply))
	})
}

func oneQueue(h remoting.ResetOffsetHeader) bool { return h.QueueID != nil && *h.QueueID >= 0 }

func exactOffset(h remoting.ResetOffsetHeader) bool {
	return oneQueue(h) && h.Offset != nil && *h.Offset >= 0
}

func (c *call) queuesToReset(h remoting.ResetOffsetHeader) ([]fsm.Lag, error) {
	if _, err := c.state.View().Group(h.Group); err != nil {
		return nil, err
	}
	if last, err := c.state.View().LastSubscriber(h.Group, h.Topic); err == nil && last.Model == transport.ModelBroadcasting {
		return nil, invalid(fmt.Errorf("the group %q broadcasts, so each of its consumers keeps its own offsets; remove them there", h.Group))
	}
	lags, err := c.state.View().Lags(h.Group, h.Topic)
	if err != nil || !oneQueue(h) {
		return lags, err
	}
	if queues := len(lags); int(*h.QueueID) >= queues {
		return nil, fmt.Errorf("%w: %d; the topic %q has queues 0 to %d", command.ErrNoQueue, *h.QueueID, h.Topic, queues-1)
	}
	return slices.DeleteFunc(lags, func(lag fsm.Lag) bool { return lag.Queue.ID != *h.QueueID }), nil
}

func (c *call) resetTarget(h remoting.ResetOffsetHeader, lag fsm.Lag) (int64, error) {
	switch {
	case exactOffset(h) && (*h.Offset < lag.Min || *h.Offset > lag.Max):
		return 0, invalid(fmt.Errorf("the offset %d is outside queue %d of %q; give %d to %d", *h.Offset, lag.Queue.ID, h.Topic, lag.Min, lag.Max))
	case exactOffset(h):
		return *h.Offset, nil
	case h.Millis == remoting.ResetToEnd:
		return lag.Max, nil
	}
	return c.state.View().OffsetAt(lag.Queue, h.Millis)
}
