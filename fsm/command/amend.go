package command

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// Selector picks delayed messages within a topic. At most one field is set.
type Selector struct {
	// ID is a unique key, or the message id of the parked record. It also finds
	// messages that have ended, for as long as retention keeps their end.
	ID string
	// Key is a business key. It finds only pending messages.
	Key string
}

// Amend cancels or moves the pending messages that a selector picks.
type Amend struct {
	Topic string
	Selector
	Cancel bool
	To     Delay // for a move; a time that has passed, or none, means now

	// IdempotencyKey is as for a [Send].
	IdempotencyKey string
}

// AmendResult is the outcome of an [Amend]. It is final: what was cancelled is never
// released, and what was too late has been released once.
type AmendResult struct {
	Changed int
	// State is that of the changed messages or, if there were none, of the
	// latest message that the selector stands for.
	State transport.State
	Due   time.Time // of the moved messages
}

func (v *AmendResult) Code(c *codec.Codec) {
	codec.Int(c, &v.Changed)
	codec.Text(c, &v.State)
	codec.Time(c, &v.Due)
}

func (*Amend) kind() kind { return kindAmend }

func (a *Amend) Code(c *codec.Codec) {
	codec.Text(c, &a.Topic)
	codec.Text(c, &a.ID)
	codec.Text(c, &a.Key)
	codec.Bool(c, &a.Cancel)
	a.To.Code(c)
	codec.Text(c, &a.IdempotencyKey)
}
