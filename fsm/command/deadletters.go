package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Resend stores a copy of a dead letter, and notes that the letter no longer
// waits. It does so once: a repeat changes nothing, and has a Count of 0.
// With an empty Copy it only notes that, of a letter that version 1 sent again.
type Resend struct {
	Queue  QueueID
	Offset int64
	Copy   Send
}

func (*Resend) kind() kind     { return kindResend }
func (*Resend) since() Version { return Version2 }

func (r *Resend) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &r.Queue.Topic)
		codec.IntField(f, 2, &r.Queue.ID)
		codec.IntField(f, 3, &r.Offset)
		codec.PositionalField(f, 4, r.Copy.Code)
	})
}

// DeleteDeadLetters removes the letters of a queue from one offset and below
// another, as far as the quota goes. It must be repeated until its Count is 0.
type DeleteDeadLetters struct {
	Queue       QueueID
	From, Until int64
	Quota       Quota
}

func (*DeleteDeadLetters) kind() kind     { return kindDeleteDeadLetters }
func (*DeleteDeadLetters) since() Version { return Version2 }

func (d *DeleteDeadLetters) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &d.Queue.Topic)
		codec.IntField(f, 2, &d.Queue.ID)
		codec.IntField(f, 3, &d.From)
		codec.IntField(f, 4, &d.Until)
		codec.PositionalField(f, 5, d.Quota.Code)
	})
}
