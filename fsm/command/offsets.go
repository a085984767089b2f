package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// CommitOffset records the next offset that a group will consume from a queue.
// It is refused with [ErrReset] if it would undo a [Reset], and with
// [ErrForbidden] after a [StartReceiving].
type CommitOffset struct {
	Group  string
	Queue  QueueID
	Offset int64

	// ForwardOnly makes the command do nothing if it would rewind the group.
	ForwardOnly bool
}

func (*CommitOffset) kind() kind { return kindCommitOffset }

func (o *CommitOffset) Code(c *codec.Codec) {
	codec.Text(c, &o.Group)
	codeQueueID(c, &o.Queue)
	codec.Int(c, &o.Offset)
	codec.Bool(c, &o.ForwardOnly)
}

// QueueOffset is an offset in one queue of a topic that is named elsewhere.
type QueueOffset struct {
	QueueID int32
	Offset  int64
}

// Reset moves a group in some queues of a topic: in all of them, or in none.
// It ends the group's leases there.
type Reset struct {
	Group   string
	Topic   string
	Offsets []QueueOffset
}

func (*Reset) kind() kind { return kindReset }

func (r *Reset) Code(c *codec.Codec) {
	codec.Text(c, &r.Group)
	codec.Text(c, &r.Topic)
	codec.List(c, &r.Offsets, func(c *codec.Codec, o *QueueOffset) {
		codec.Int(c, &o.QueueID)
		codec.Int(c, &o.Offset)
	})
}

// TakeReset notes that a consumer has pulled from the offset of a [Reset]. It is
// refused with [ErrReset] if another reset has come between.
type TakeReset struct {
	Group  string
	Queue  QueueID
	Offset int64
}

func (*TakeReset) kind() kind { return kindTakeReset }

func (t *TakeReset) Code(c *codec.Codec) {
	codec.Text(c, &t.Group)
	codeQueueID(c, &t.Queue)
	codec.Int(c, &t.Offset)
}
