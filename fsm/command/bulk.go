package command

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// MaxBulkChanges is how many bulk changes can run in one topic. Each release
// there is checked against all of them.
const MaxBulkChanges = 16

// StartBulkChange begins to cancel or move the messages that are pending now and that
// a filter picks. It changes none itself: each [StepBulkChange] does some.
//
// A repeat of the ID changes nothing while that change runs, and for at least
// [IdempotencyWindow] after its end.
type StartBulkChange struct {
	Topic, ID string
	Filter    Filter

	// The first of these that is set counts. With none, the messages are due now.
	Cancel bool
	Shift  time.Duration // is added to each due time, and may be negative
	To     Delay
}

func (*StartBulkChange) kind() kind     { return kindStartBulkChange }
func (*StartBulkChange) since() Version { return Version2 }

func (s *StartBulkChange) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &s.Topic)
		codec.TextField(f, 2, &s.ID)
		codec.MessageField(f, 3, &s.Filter, FilterFields)
		codec.BoolField(f, 4, &s.Cancel)
		codec.IntField(f, 5, &s.Shift)
		codec.PositionalField(f, 6, s.To.Code)
	})
}

// StepBulkChange takes a bulk change on from where the state says that it is, so any
// leader may propose one at any time.
type StepBulkChange struct {
	Topic, ID string
	Quota     Quota // of messages that are looked at
}

func (*StepBulkChange) kind() kind     { return kindStepBulkChange }
func (*StepBulkChange) since() Version { return Version2 }

func (s *StepBulkChange) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &s.Topic)
		codec.TextField(f, 2, &s.ID)
		codec.PositionalField(f, 3, s.Quota.Code)
	})
}
