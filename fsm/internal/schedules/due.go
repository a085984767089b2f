package schedules

import (
	"bytes"
	"fmt"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// dueNameAt is where the name begins in a key of the due order.
const dueNameAt = 1 + 8

func dueAt(millis int64) store.Key { return store.NewKey(store.SpaceScheduleDue).Int64(millis) }

func (s Schedule) dueKey() store.Key     { return named(dueAt(s.Next), s.Name) }
func (s Schedule) blockedKey() store.Key { return named(blockedBy(s.Topic), s.Name) }
func (s Schedule) waits() bool           { return s.Next > 0 && !s.Paused }

func list(b *store.Batch, s Schedule) {
	switch {
	case s.Blocked:
		b.Schedules.Blocked++
		b.Put(s.blockedKey(), codec.Nothing)
	case s.waits():
		k := s.dueKey()
		b.Put(k, codec.Nothing)
		if b.ScheduleHead == nil || bytes.Compare(k, b.ScheduleHead) < 0 {
			b.ScheduleHead = k
		}
	}
}

// unlist undoes list. It may leave the head too early, which finish corrects.
func unlist(b *store.Batch, s Schedule) {
	switch {
	case s.Blocked:
		b.Schedules.Blocked--
		b.Delete(s.blockedKey())
	case s.waits():
		b.Delete(s.dueKey())
	}
}

// dueOrder starts at the head, and so skips the tombstones of past occurrences.
func dueOrder(t *store.Tables) store.Span {
	span := store.Span{From: t.ScheduleHead, Until: store.NewKey(store.SpaceScheduleDue).End()}
	if span.From == nil {
		span.From = span.Until
	}
	return span
}

func findHead(t *store.Tables, index store.Reader, within store.Span) error {
	t.ScheduleHead = nil
	return store.Scan(index, within, func(k store.Key, _ []byte) (bool, error) {
		t.ScheduleHead = k.Grown(0)
		return false, nil
	})
}

// NextDue returns the earliest time in the due order, or 0 if that is empty.
func NextDue(t *store.Tables) int64 {
	if t.ScheduleHead == nil {
		return 0
	}
	return t.ScheduleHead.Int64At(1)
}

// Due returns up to limit schedules whose next time has come, the earliest first.
func Due(st *store.ReadState, nowMillis int64, limit int) (due []Schedule, err error) {
	span := dueOrder(&st.Tables)
	span.Until = dueAt(nowMillis + 1)
	err = store.Scan(st.Index, span, func(k store.Key, _ []byte) (bool, error) {
		s, found, err := Find(st.Index, string(k[dueNameAt:]))
		if err == nil && !found {
			err = fmt.Errorf("the index lacks the schedule %q", s.Name)
		}
		due = append(due, s)
		return len(due) < limit, err
	})
	return due, err
}
