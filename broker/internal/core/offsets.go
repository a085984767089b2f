package core

import (
	"cmp"
	"errors"
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
)

// offsetLeaderWait is long, since some clients take any failure for "no offset".
const offsetLeaderWait = 10 * time.Second

func mayConsume(u *auth.User, group, topic string) error {
	return cmp.Or(u.MayJoin(group), u.MayRead(topic))
}

// CommitRequest gives the next offset that a group will consume in a queue.
type CommitRequest struct {
	Group  string
	Queue  Queue
	Offset int64
}

// CommitOffset stores a group's offset.
var CommitOffset = declare(Spec{Name: "commit offset", Class: Change},
	func(u *auth.User, r CommitRequest) error { return mayConsume(u, r.Group, r.Queue.Topic) }, (*call).commitOffset)

func (c *call) commitOffset(r CommitRequest, _ *None) error {
	return c.propose(&command.CommitOffset{Group: r.Group, Queue: command.QueueID(r.Queue), Offset: r.Offset}, func(result command.Result) error {
		if result.Rewound > 0 {
			go c.reportRewind(r, result.Rewound) // it takes the members' lock
		}
		return nil
	})
}

func (c *call) reportRewind(r CommitRequest, messages int64) {
	c.meter.Rewound(r.Group, r.Queue.Topic, c.session.address.Addr().String(), messages)
	c.logger.Warn("a commit took a group back, so it will consume messages again",
		zap.String("group", r.Group), zap.String("topic", r.Queue.Topic), zap.Int32("queue", r.Queue.ID),
		zap.Int64("from", r.Offset+messages), zap.Int64("to", r.Offset), zap.Int64("messages", messages),
		zap.Stringer("by", c.session.address), zap.String("client", c.members.idOf(c.session, r.Group)), zap.String("user", *c.session.user.Load()))
}

// GroupOffsetRequest asks where a group goes on in a queue.
type GroupOffsetRequest struct {
	Group string
	Queue Queue

	// StoredOnly forbids the broker to suggest a start for a group that has committed nothing.
	StoredOnly bool
}

// GroupOffset answers after a barrier. The client starts from the answer, so it
// must reflect every commit before it, and come from a leader that still is one.
var GroupOffset = declare(Spec{Name: "group offset", Class: Repeatable, LeaderWait: offsetLeaderWait},
	func(u *auth.User, r GroupOffsetRequest) error { return mayConsume(u, r.Group, r.Queue.Topic) }, afterBarrier((*call).groupOffset))

func (c *call) groupOffset(r GroupOffsetRequest) (int64, error) {
	queue := command.QueueID(r.Queue)
	offset, err := c.state.View().Offset(r.Group, queue)
	if errors.Is(err, command.ErrNotFound) && !r.StoredOnly {
		return c.suggestOffset(r.Group, queue, err)
	}
	return offset, err
}

func maySeeQueue(u *auth.User, q Queue) error { return u.MaySeeTopic(q.Topic) }

// MinOffset returns the offset of a queue's first message.
var MinOffset = declare(Spec{Name: "min offset", Class: Repeatable}, maySeeQueue, inline((*call).minOffset))

func (c *call) minOffset(q Queue) (int64, error) {
	bounds, err := c.state.View().Bounds(command.QueueID(q))
	return bounds.Min, err
}

// SearchRequest asks for the first message that was stored at or after a Unix time.
type SearchRequest struct {
	Queue  Queue
	Millis int64
	Before bool // the last at or before it instead
}

// SearchOffset returns the offset of a time.
var SearchOffset = declare(Spec{Name: "search offset", Class: Repeatable},
	func(u *auth.User, r SearchRequest) error { return maySeeQueue(u, r.Queue) }, inline((*call).searchOffset))

func (c *call) searchOffset(r SearchRequest) (int64, error) {
	if !r.Before {
		return c.state.View().OffsetAt(command.QueueID(r.Queue), r.Millis)
	}
	after, err := c.state.View().OffsetAt(command.QueueID(r.Queue), min(r.Millis, math.MaxInt64-1)+1)
	return max(after-1, 0), err
}

// FirstStored returns when a queue's first message was stored, or zero if it has none.
var FirstStored = declare(Spec{Name: "first stored", Class: Repeatable}, maySeeQueue, inline((*call).firstStored))

func (c *call) firstStored(q Queue) (time.Time, error) {
	bounds, err := c.state.View().Bounds(command.QueueID(q))
	if err != nil {
		return time.Time{}, err
	}
	return c.timeAt(command.QueueID(q), bounds.Min)
}
