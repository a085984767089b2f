package core

import (
	"cmp"
	"sync"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// resendQuota is what one request sends again of a group's dead letters.
var resendQuota = command.Quota{Messages: 512, Bytes: 2 << 20}

// ResendAllRequest is one step of sending all of a group's dead letters again, the
// oldest first. The first step has only the group.
type ResendAllRequest struct {
	Group string

	BeforeMillis int64 // spares newer letters, or a message that keeps failing would never let it end
	QueueID      int32
	Offset       int64
}

// ResendAllReply counts one step.
type ResendAllReply struct {
	Sent int
	Next *ResendAllRequest // nil after the last
}

// ResendAll is [Resend] for the next of the letters that wait.
var ResendAll = declare(Spec{Name: "resend all", Class: Change},
	func(u *auth.User, r ResendAllRequest) error { return u.MayManageGroup(r.Group) }, afterBarrier((*call).resendAll))

func (c *call) resendAll(r ResendAllRequest) (reply ResendAllReply, _ error) {
	if err := checkGroup(r.Group); err != nil {
		return reply, err
	}
	t, exists := c.state.View().Topic(transport.DeadLetterPrefix + r.Group)
	if !exists {
		_, err := c.state.View().Group(r.Group)
		return reply, err
	}
	r.BeforeMillis = cmp.Or(r.BeforeMillis, c.state.View().Progress().Time.UnixMilli()+1)
	for ; r.QueueID < max(t.ReadQueues, t.WriteQueues); r.QueueID, r.Offset = r.QueueID+1, 0 {
		queue := command.QueueID{Topic: t.Name, ID: r.QueueID}
		until, err := c.state.View().OffsetAt(queue, r.BeforeMillis)
		if err != nil {
			return reply, err
		}
		offsets, err := c.state.View().WaitingLetters(queue, r.Offset, until, resendQuota)
		if err != nil {
			return reply, err
		}
		if len(offsets) > 0 {
			r.Offset, reply.Next = offsets[len(offsets)-1]+1, &r
			reply.Sent, err = c.resendEach(r.Group, queue, offsets)
			return reply, err
		}
	}
	return reply, nil
}

// resendEach proposes all of its commands before it waits, so that they share their syncs.
func (c *call) resendEach(group string, queue command.QueueID, offsets []int64) (sent int, failure error) {
	var resends []*command.Resend
	for _, offset := range offsets {
		letter, found, err := c.messageAt(queue, offset)
		if err != nil {
			return 0, err
		} else if !found || letter.QueueOffset != offset { // it has just been deleted
			continue
		}
		resend, err := c.resendOf(group, &letter)
		if err != nil {
			return 0, err
		}
		resends = append(resends, resend)
	}
	counts, errs := make([]int, len(resends)), make([]error, len(resends))
	var applied sync.WaitGroup
	applied.Add(len(resends))
	for i, resend := range resends {
		c.log.Propose(resend, func(result command.Result, err error) {
			counts[i], errs[i] = result.Count, cmp.Or(err, unlessGone(result.Err))
			applied.Done()
		})
	}
	applied.Wait()
	for _, count := range counts {
		sent += count
	}
	c.audit("sent dead letters again", zap.String("group", group), zap.Int("letters", sent))
	if failure = cmp.Or(errs...); failure != nil && sent > 0 {
		return sent, ErrOutcomeUnknown // a refusal would say that nothing has changed
	}
	return sent, failure
}
