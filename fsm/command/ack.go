package command

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// LeaseID names one delivery of a message to a group. It is valid, even past its
// deadline, until the message is handed out again.
type LeaseID struct {
	Queue         QueueID
	Offset, Token int64
}

func leaseIDFields(f *codec.Fields, id *LeaseID) {
	codec.TextField(f, 1, &id.Queue.Topic)
	codec.IntField(f, 2, &id.Queue.ID)
	codec.IntField(f, 3, &id.Offset)
	codec.IntField(f, 4, &id.Token)
}

// Ack closes leases. [Result.Acked] says of each whether its message is now done with,
// by this command or an earlier one.
type Ack struct {
	Group  string
	Leases []LeaseID
}

func (*Ack) kind() kind     { return kindAck }
func (*Ack) since() Version { return Version2 }

func (a *Ack) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &a.Group)
		codec.MessagesField(f, 2, &a.Leases, leaseIDFields)
	})
}

// ChangeInvisibility moves an open lease's deadline, and takes it from its [Holder]. The
// token stays. It is refused with [ErrStaleLease] for any other lease.
type ChangeInvisibility struct {
	Group     string
	Lease     LeaseID
	Invisible time.Duration
}

func (*ChangeInvisibility) kind() kind     { return kindChangeInvisibility }
func (*ChangeInvisibility) since() Version { return Version2 }

func (i *ChangeInvisibility) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &i.Group)
		codec.MessageField(f, 2, &i.Lease, leaseIDFields)
		codec.IntField(f, 3, &i.Invisible)
	})
}

// GiveUp closes a lease and makes a dead letter of its message. If the message is done
// with already, it changes nothing. It is refused with [ErrStaleLease] where an [Ack] fails.
type GiveUp struct {
	Group string
	Lease LeaseID
}

func (*GiveUp) kind() kind     { return kindGiveUp }
func (*GiveUp) since() Version { return Version2 }

func (g *GiveUp) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &g.Group)
		codec.MessageField(f, 2, &g.Lease, leaseIDFields)
	})
}
