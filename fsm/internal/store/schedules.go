package store

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// ScheduleTotals counts a Raft group's recurring schedules.
type ScheduleTotals struct {
	Count, Blocked int64
	Sent, Skipped  int64 // occurrences, ever

	// Revision is the last that any schedule was given. With one series for all, a
	// schedule that is deleted and added again cannot be taken for the old one.
	Revision int64
}

func (t *ScheduleTotals) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &t.Count)
		codec.IntField(f, 2, &t.Blocked)
		codec.IntField(f, 3, &t.Sent)
		codec.IntField(f, 4, &t.Skipped)
		codec.IntField(f, 5, &t.Revision)
	})
}
