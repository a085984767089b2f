package core

import (
	"cmp"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// Receipt names one delivery. It is valid, even past its invisible time, until the
// message is handed out again.
type Receipt struct {
	Queue         Queue
	Offset, Token int64 // the token is a Unix time in milliseconds, made to rise
}

// leaseID keeps a forged topic, which may be of any size, out of the log.
func (r Receipt) leaseID() command.LeaseID {
	if transport.CheckTopic(r.Queue.Topic) != nil {
		return command.LeaseID{}
	}
	return command.LeaseID{Queue: command.QueueID(r.Queue), Offset: r.Offset, Token: r.Token}
}

// AckRequest names up to [MaxReceipts] deliveries that a group is done with.
type AckRequest struct {
	Group    string
	Receipts []Receipt
}

// Ack says of each receipt whether its message will never come again. False means
// that the receipt is stale or forged.
var Ack = declare(Spec{Name: "ack", Class: Idempotent}, mayAck, (*call).ack)

func mayAck(u *auth.User, r AckRequest) error {
	err := u.MayJoin(r.Group)
	for i, receipt := range r.Receipts {
		if err == nil && (i == 0 || receipt.Queue.Topic != r.Receipts[i-1].Queue.Topic) {
			err = u.MayRead(receipt.Queue.Topic)
		}
	}
	return err
}

func (c *call) ack(r AckRequest, acked *[]bool) error {
	if err := checkGroup(r.Group); err != nil {
		return err
	}
	if len(r.Receipts) > MaxReceipts {
		return invalidf("the request has %d receipts; the limit is %d", len(r.Receipts), MaxReceipts)
	}
	ack := &command.Ack{Group: r.Group, Leases: make([]command.LeaseID, len(r.Receipts))}
	for i, receipt := range r.Receipts {
		ack.Leases[i] = receipt.leaseID()
	}
	return c.propose(ack, func(result command.Result) error {
		*acked = result.Acked
		return nil
	})
}

// InvisibilityRequest gives a delivery a new invisible time, from now.
type InvisibilityRequest struct {
	Group           string
	Receipt         Receipt
	InvisibleMillis int64

	// Failed says that this asks for a retry. The group's delays, if it has any, then set the time.
	Failed bool
}

// ChangeInvisibility ends automatic renewal, and leaves the receipt valid. It fails with
// [transport.ReplyStaleReceipt] unless the lease is open.
var ChangeInvisibility = declare(Spec{Name: "change invisibility", Class: Idempotent},
	func(u *auth.User, r InvisibilityRequest) error { return mayConsume(u, r.Group, r.Receipt.Queue.Topic) }, (*call).changeInvisibility)

func (c *call) changeInvisibility(r InvisibilityRequest, _ *None) error {
	if err := cmp.Or(checkGroup(r.Group), checkInvisibleMillis(r.InvisibleMillis, 0)); err != nil {
		return err
	}
	change := &command.ChangeInvisibility{Group: r.Group, Lease: r.Receipt.leaseID(), Invisible: time.Duration(r.InvisibleMillis) * time.Millisecond}
	if r.Failed {
		policy, failures, err := c.failuresOf(r.Group, r.Receipt)
		if err != nil {
			return err
		}
		if len(policy.Delays) > 0 {
			change.Invisible = policy.Delays.After(failures)
		}
	}
	return c.propose(change, nil)
}

// GiveUpRequest names a delivery that a consumer has failed on for the last time.
type GiveUpRequest struct {
	Group   string
	Receipt Receipt
}

// GiveUp makes a dead letter of a message and acknowledges it, in one step. It fails
// with [transport.ReplyStaleReceipt] where an [Ack] would return false.
var GiveUp = declare(Spec{Name: "give up", Class: Idempotent, Metric: metrics.Send},
	func(u *auth.User, r GiveUpRequest) error { return mayConsume(u, r.Group, r.Receipt.Queue.Topic) }, (*call).giveUp)

func (c *call) giveUp(r GiveUpRequest, _ *None) error {
	if err := cmp.Or(checkGroup(r.Group), c.checkRoom()); err != nil {
		return err
	}
	return c.propose(&command.GiveUp{Group: r.Group, Lease: r.Receipt.leaseID()}, nil)
}
