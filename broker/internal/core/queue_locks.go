package core

import (
	"cmp"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
)

const maxLockedQueues = 16 * command.MaxQueues

// LockRequest names queues that an orderly consumer wants to itself.
type LockRequest struct {
	Membership
	Queues []Queue
}

// LockQueues returns the queues that it has locked or renewed, and UnlockQueues gives some up.
var (
	LockQueues   = declare(Spec{Name: "lock queues", Class: Repeatable}, mayLock, (*call).lockQueues)
	UnlockQueues = declare(Spec{Name: "unlock queues", Class: Change}, mayLock, (*call).unlockQueues)
)

func mayLock(u *auth.User, r LockRequest) error {
	err := u.MayJoin(r.Group)
	for _, q := range r.Queues {
		err = cmp.Or(err, u.MayRead(q.Topic))
	}
	return err
}

func (r LockRequest) checked() (*command.Lock, error) {
	if len(r.Queues) > maxLockedQueues {
		return nil, invalidf("the request names %d queues; the limit is %d", len(r.Queues), maxLockedQueues)
	}
	lock := &command.Lock{Group: r.Group, ClientID: r.ClientID}
	for _, q := range r.Queues {
		lock.Queues = append(lock.Queues, command.QueueID(q))
	}
	return lock, checkClientID(r.ClientID)
}

func (c *call) lockQueues(r LockRequest, granted *[]Queue) error {
	lock, err := r.checked()
	if err != nil {
		return err
	}
	return c.propose(lock, func(result command.Result) error {
		for _, q := range result.Granted {
			*granted = append(*granted, Queue(q))
		}
		return nil
	})
}

func (c *call) unlockQueues(r LockRequest, _ *None) error {
	lock, err := r.checked()
	if err != nil {
		return err
	}
	return c.propose((*command.Unlock)(lock), nil)
}

// dropStaleLocks removes the queue locks that have expired.
func (l *leader) dropStaleLocks() error {
	stale, err := l.state.View().HasStaleLocks(l.cluster.Now())
	if stale {
		_, err = l.log.Apply(&command.DropStaleLocks{})
	}
	return err
}
