package command

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Decision is how a transaction ends.
type Decision int

// The decisions.
const (
	Commit   Decision = iota // release the message, at its due time if it has one
	Rollback                 // cancel it
	Abandon                  // cancel it, but keep a copy for an operator
)

// EndTransaction ends a half message's transaction. Only the first one counts.
type EndTransaction struct {
	Position      int64
	ProducerGroup string // must be the message's
	Decision      Decision
}

func (*EndTransaction) kind() kind { return kindEndTransaction }

func (e *EndTransaction) Code(c *codec.Codec) {
	codec.Int(c, &e.Position)
	codec.Text(c, &e.ProducerGroup)
	codec.Int(c, &e.Decision)
}

// RescheduleCheck sets when the producers of half messages are to be asked next.
type RescheduleCheck struct {
	After   time.Duration
	Asked   []int64 // the positions of those that a producer was asked about
	Unasked []int64 // and of those whose producers are not connected
}

func (*RescheduleCheck) kind() kind { return kindRescheduleCheck }

func (p *RescheduleCheck) Code(c *codec.Codec) {
	codec.Int(c, &p.After)
	codec.List(c, &p.Asked, codec.Int)
	codec.List(c, &p.Unasked, codec.Int)
}
