package fsm

import (
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/retention"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// DeadLetters counts a group's dead letters: those that wait for an operator, and
// those that were sent again and are still kept.
func (v *View) DeadLetters(group string) (waiting, resent int64) {
	t, err := v.own.LiveTopic(transport.DeadLetterPrefix + group)
	if err != nil {
		return 0, 0
	}
	return v.Messages(t.Name) - t.Options.Resent, t.Options.Resent
}

// ResentAt returns when a [command.Resend] named a dead letter, or zero.
func (v *View) ResentAt(queue command.QueueID, offset int64) (time.Time, error) {
	var resent int64
	err := v.withQueue(queue, func(st *store.ReadState, ref store.QueueRef, _ Bounds) (err error) {
		resent, err = retention.ResentAt(st.Index, ref, offset)
		return err
	})
	return nanos.Time(resent), err
}

// WaitingLetters returns the offsets of the first dead letters, from one offset and below
// another, that no [command.Resend] has named.
func (v *View) WaitingLetters(queue command.QueueID, from, until int64, quota command.Quota) (offsets []int64, err error) {
	err = v.withQueue(queue, func(st *store.ReadState, ref store.QueueRef, bounds Bounds) error {
		return store.ScanSlots(st.Index, ref, max(from, bounds.Min), until, func(offset int64, s store.Slot) (bool, error) {
			if resent, err := retention.ResentAt(st.Index, ref, offset); err != nil || resent != 0 {
				return true, err
			}
			if !quota.Spend(s.Size) {
				return false, nil
			}
			offsets = append(offsets, offset)
			return true, nil
		})
	})
	return offsets, err
}
