package fsm

import (
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Offset returns what a group last committed for a queue, or [command.ErrNotFound].
func (v *View) Offset(group string, queue command.QueueID) (int64, error) {
	return read(v, func(st *store.ReadState) (int64, error) { return groups.CommittedOffset(st, group, queue) })
}

// WaitingReset returns the offset of a [command.Reset] that no consumer has taken up yet.
func (v *View) WaitingReset(group string, queue command.QueueID) (offset int64, waiting bool, err error) {
	err = v.withQueue(queue, func(st *store.ReadState, ref store.QueueRef, _ Bounds) (err error) {
		offset, waiting, err = groups.WaitingReset(st.Index, group, ref)
		return err
	})
	return offset, waiting, err
}

// RewoundTo returns the lowest offset that a group was ever reset to in a queue.
func (v *View) RewoundTo(group string, queue command.QueueID) (offset int64, found bool, err error) {
	err = v.withQueue(queue, func(st *store.ReadState, ref store.QueueRef, _ Bounds) (err error) {
		offset, found, err = groups.RewoundTo(st.Index, group, ref)
		return err
	})
	return offset, found, err
}

// Start returns where a group that wants only new messages begins in a queue: at
// what arrived from [command.StartMargin] before it was first seen on the topic. If it
// never was, the error is [command.ErrNotFound].
func (v *View) Start(group string, queue command.QueueID) (int64, error) {
	return read(v, func(st *store.ReadState) (int64, error) { return groups.StartOffset(st, group, queue) })
}

type (
	// Passage is what is known of how a group has passed a message, or will.
	Passage = groups.Passage
	// Filter is what a subscription selects by.
	Filter = groups.Filter
)

// Passage looks an offset up in the history of a group's filters and resets.
func (v *View) Passage(group string, queue command.QueueID, offset int64) (p Passage, err error) {
	err = v.withQueue(queue, func(st *store.ReadState, ref store.QueueRef, _ Bounds) (err error) {
		p, err = groups.PassageOf(st, group, queue.Topic, ref, offset)
		return err
	})
	return p, err
}

// OffsetTime returns when a group that pulls came to an offset, or zero if it was there before the message.
func (v *View) OffsetTime(group string, queue command.QueueID, offset int64) (time.Time, error) {
	var at int64
	err := v.withQueue(queue, func(st *store.ReadState, ref store.QueueRef, _ Bounds) (err error) {
		at, err = groups.OffsetTime(st.Index, group, ref, offset)
		return err
	})
	return nanos.Time(at), err
}
