package core

import (
	"cmp"
	"errors"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
)

// RetryRequest names a delivery that a consumer has failed on.
type RetryRequest struct {
	Group   string
	Receipt Receipt

	AfterMillis   *int64 // takes the place of the group's delay
	AtLeastMillis int64  // lengthens the group's delay, if that is shorter
}

// RetryReply says what becomes of the message.
type RetryReply struct {
	DeadLetter bool // that was its last attempt
	Delay      time.Duration
}

// RetryLater hides a message for as long as its group's policy says or, after its last attempt,
// makes it a dead letter. It fails with [transport.ReplyStaleReceipt] unless the lease is open.
var RetryLater = declare(Spec{Name: "retry later", Class: Idempotent},
	func(u *auth.User, r RetryRequest) error { return mayConsume(u, r.Group, r.Receipt.Queue.Topic) }, background((*call).retryLater))

func (l *leader) retryLater(r RetryRequest) (reply RetryReply, _ error) {
	policy, failures, err := l.failuresOf(r.Group, r.Receipt)
	if err != nil {
		return reply, err
	}
	millis := max(policy.LeaseDelays().After(failures).Milliseconds(), r.AtLeastMillis)
	if r.AfterMillis != nil {
		millis = *r.AfterMillis
	}
	if err := checkInvisibleMillis(millis, 0); err != nil {
		return reply, err
	}
	// If the dead letter cannot be stored now, the lease's expiry makes it.
	if failures > policy.MaxRetries && l.cluster.CheckRoom() == nil {
		if _, err := l.log.Apply(&command.GiveUp{Group: r.Group, Lease: r.Receipt.leaseID()}); !errors.Is(err, command.ErrForbidden) {
			return RetryReply{DeadLetter: true}, err
		}
	}
	reply.Delay = time.Duration(millis) * time.Millisecond
	_, err = l.log.Apply(&command.ChangeInvisibility{Group: r.Group, Lease: r.Receipt.leaseID(), Invisible: reply.Delay})
	return reply, err
}

// failuresOf counts the delivery that a receipt names as failed. The count means nothing
// for a stale receipt, but Apply refuses any command that carries one.
func (l *leader) failuresOf(group string, receipt Receipt) (_ GroupPolicy, failures int32, _ error) {
	if err := checkGroup(group); err != nil {
		return GroupPolicy{}, 0, err
	}
	view, id := l.state.View(), receipt.leaseID()
	policy, err := view.Policy(group)
	lease, _, leaseErr := view.Lease(group, id.Queue, id.Offset)
	return policyOf(policy), lease.Attempt, cmp.Or(err, unlessGone(leaseErr))
}
