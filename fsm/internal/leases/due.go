package leases

import (
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Due returns the offsets of up to limit leases that have expired by now, the earliest
// first. It leaves out last attempts.
func Due(index store.Reader, q store.GroupQueue, cursor store.Cursor, origin string, now int64, limit int) (offsets []int64, err error) {
	if cursor.Open == 0 {
		return nil, nil
	}
	err = store.Scan(index, dueSpan(q, cursor, origin, now), func(k store.Key, _ []byte) (bool, error) {
		offsets = append(offsets, k.Int64At(len(k)-8))
		return len(offsets) < limit, nil
	})
	return offsets, err
}

func dueSpan(q store.GroupQueue, cursor store.Cursor, origin string, now int64) store.Span {
	deadlines := deadlinesOf(q, origin)
	return store.Span{From: deadlines.Int64(cursor.DueFrom), Until: deadlines.Int64(now + 1)}
}

// DueInOrder is [Due] for an ordered queue. It returns the lowest offsets, last
// attempts too, and none while any message of the queue is hidden.
func DueInOrder(index store.Reader, q store.GroupQueue, cursor store.Cursor, now int64, limit int) (offsets []int64, err error) {
	err = Scan(index, q, cursor, func(l Lease) bool {
		if l.Deadline > now {
			offsets = nil
			return false
		}
		if len(offsets) < limit {
			offsets = append(offsets, l.Offset)
		}
		return true
	})
	return offsets, err
}

// LastAttempt is an entry in the order of last attempts. It can outlive a
// lease that [Drop] removed.
type LastAttempt struct {
	Queue            store.GroupQueue
	Offset, Deadline int64
}

func lastAttemptKey(a LastAttempt) store.Key {
	return a.Queue.AddTo(store.NewKey(store.SpaceLastAttempt).Int64(a.Deadline)).Add(a.Offset)
}

// LastAttempts returns up to limit whose deadlines are from one time and up to another.
func LastAttempts(index store.Reader, from, through int64, limit int) (attempts []LastAttempt, err error) {
	all := store.NewKey(store.SpaceLastAttempt)
	err = store.Scan(index, store.Span{From: all.Int64(max(from, 0)), Until: all.Int64(through + 1)}, func(k store.Key, _ []byte) (bool, error) {
		attempts = append(attempts, LastAttempt{store.GroupQueueAt(k, 1+8, 8), k.Int64At(len(k) - 8), k.Int64At(1)})
		return len(attempts) < limit, nil
	})
	return attempts, err
}

// Forget removes an entry that has outlived its lease.
func (a LastAttempt) Forget(b *store.Batch) { b.Delete(lastAttemptKey(a)) }
