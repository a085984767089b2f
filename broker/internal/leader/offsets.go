package leader

import (
	"errors"
	"math"
	"strings"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport/remoting"
)

func (c *call) answerOffset(offset int64, err error) error {
	if err != nil {
		return err
	}
	return c.succeed(&remoting.OffsetReply{Offset: offset}, nil)
}

func (c *call) commitOffset() error {
	var h remoting.CommitOffsetHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	return c.propose(&command.CommitOffset{Group: h.Group, Queue: queueOf(h.QueueHeader), Offset: h.Offset}, func(result command.Result) error {
		if result.Rewound > 0 {
			go c.reportRewind(h, result.Rewound) // it takes the members' lock
		}
		return c.acknowledge(result)
	})
}

func (c *call) reportRewind(h remoting.CommitOffsetHeader, messages int64) {
	c.meter.Rewound(h.Group, h.Topic, c.client.address.Addr().String(), messages)
	c.logger.Warn("a commit took a group back, so it will consume messages again",
		zap.String("group", h.Group), zap.String("topic", h.Topic), zap.Int32("queue", h.QueueID),
		zap.Int64("from", h.Offset+messages), zap.Int64("to", h.Offset), zap.Int64("messages", messages),
		zap.Stringer("by", c.client.address), zap.String("client", c.members.idOf(c.client, h.Group)), zap.String("user", *c.client.user.Load()))
}

// queryOffset answers after a barrier. The client starts from the answer, so it
// must reflect every commit before it, and come from a leader that still is one.
func (c *call) queryOffset() error {
	var h remoting.QueryOffsetHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	return c.afterBarrier(func() error {
		queue := queueOf(h.QueueHeader)
		offset, err := c.state.View().Offset(h.Group, queue)
		// Java 5.0.0 always asks for the stored one only, and then skips like any other.
		if errors.Is(err, command.ErrNotFound) && (!h.StoredOnly || !c.request.IsFromTminus()) {
			offset, err = c.suggestOffset(h.Group, queue, err)
		}
		return c.answerOffset(offset, err)
	})
}

func (c *call) minOffset() error {
	var h remoting.QueueHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	bounds, err := c.state.View().Bounds(queueOf(h))
	return c.answerOffset(bounds.Min, err)
}

func (c *call) searchOffset() error {
	var h remoting.SearchOffsetHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	queue := queueOf(h.QueueHeader)
	if !strings.EqualFold(h.Boundary, "UPPER") {
		return c.answerOffset(c.state.View().OffsetAt(queue, h.Millis))
	}
	after, err := c.state.View().OffsetAt(queue, min(h.Millis, math.MaxInt64-1)+1)
	return c.answerOffset(max(after-1, 0), err)
}

func (c *call) earliestTime() error {
	var h remoting.QueueHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	bounds, err := c.state.View().Bounds(queueOf(h))
	if err != nil {
		return err
	}
	first, found, err := c.messageAt(queueOf(h), bounds.Min)
	if err != nil {
		return err
	} else if !found {
		first.StoreMillis = -1 // what RocketMQ says of an empty queue
	}
	return c.succeed(&remoting.TimeReply{Millis: first.StoreMillis}, nil)
}
