package leases

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Queue is a group's leases in one queue, while a command changes them.
// The command must end with [Queue.Save].
type Queue struct {
	ID store.GroupQueue
	store.Cursor

	batch     *store.Batch
	saved     store.Cursor
	lostFirst bool // First is too low
}

// Edit returns nil if the group does not receive the queue.
func Edit(b *store.Batch, id store.GroupQueue) *Queue {
	cursor, found := b.Cursors.Lookup(id)
	if !found {
		return nil
	}
	return &Queue{ID: id, Cursor: cursor, batch: b, saved: cursor}
}

// Start puts a group's cursor and its offset at an offset, with no lease open.
func Start(b *store.Batch, id store.GroupQueue, offset int64) {
	old := b.Cursors.Get(id)
	dropLeases(b, id)
	// Tokens go on rising, so that no earlier one comes to be valid again.
	b.PutCursor(id, store.Cursor{First: offset, Next: offset, Token: old.Token, Redelivered: old.Redelivered})
	b.Put(id.OffsetKey(), codec.IntValue(&offset))
	b.Wake(store.LeasesSubject(id.Group))
}

// Drop removes cursors and their leases. The groups' offsets stay.
func Drop(b *store.Batch, queues []store.GroupQueue) {
	for _, id := range queues {
		dropLeases(b, id)
		b.DeleteCursor(id)
		b.Wake(store.LeasesSubject(id.Group))
	}
}

func dropLeases(b *store.Batch, id store.GroupQueue) {
	if b.Cursors.Get(id).Open > 0 {
		b.DeleteAll(store.Prefixed(id.Key(store.SpaceLease)))
		b.DeleteAll(store.Prefixed(id.Key(store.SpaceDeadline)))
	}
}

// Find returns the open lease at an offset, if there is one.
func (q *Queue) Find(offset int64) (Lease, bool) {
	if offset < q.First || offset >= q.Next {
		return Lease{}, false
	}
	l, found, err := Find(q.batch.Writes, q.ID, offset)
	return l, q.batch.OK(err) && found
}

// Add opens a lease at an offset that the cursor is passing. Its deadline
// must not be before the log's time.
func (q *Queue) Add(l Lease) {
	q.Open++
	q.write(&l)
}

// Replace changes an open lease. The new deadline must not be before the log's time.
func (q *Queue) Replace(old, l Lease) {
	q.unlist(&old)
	q.write(&l)
}

// Close removes an open lease.
func (q *Queue) Close(l Lease) {
	q.Open--
	q.lostFirst = q.lostFirst || l.Offset == q.First
	q.unlist(&l)
	q.batch.Delete(leaseKey(q.ID, l.Offset))
}

func (q *Queue) write(l *Lease) {
	if l.Holder != 0 {
		q.Held++
	}
	q.batch.Put(leaseKey(q.ID, l.Offset), l.Code)
	q.batch.Put(deadlineKey(q.ID, l), codec.Nothing)
}

func (q *Queue) unlist(l *Lease) {
	if l.Holder != 0 {
		q.Held--
	}
	q.batch.Delete(deadlineKey(q.ID, l))
}

// Advance moves the cursor on, past the leases that have just been added.
func (q *Queue) Advance(next int64) {
	q.lostFirst = q.lostFirst || q.First == q.Next
	q.Next = next
}

// SkipClosedDeadlines raises [store.Cursor.DueFrom] as far as it can go. It is not
// for a retry topic, whose deadlines are in one order for each origin.
func (q *Queue) SkipClosedDeadlines() {
	span := dueSpan(q.ID, q.Cursor, "", q.batch.Now)
	q.DueFrom = q.batch.Now
	if q.Open > 0 {
		q.batch.OK(store.Scan(q.batch.Writes, span, func(k store.Key, _ []byte) (bool, error) {
			q.DueFrom = k.Int64At(len(k) - 16)
			return false, nil
		}))
	}
}

// Save stores the cursor and the group's offset, if they have changed.
func (q *Queue) Save() {
	b := q.batch
	if q.lostFirst {
		first := q.Next
		b.OK(Scan(b.Writes, q.ID, q.Cursor, func(l Lease) bool {
			first = l.Offset
			return false
		}))
		q.First = first
	}
	if q.First != q.saved.First {
		b.Put(q.ID.OffsetKey(), codec.IntValue(&q.First))
	}
	if q.Open < q.saved.Open && (q.Open == 0 || q.saved.Open >= command.MaxOpenLeases) {
		b.Wake(store.LeasesSubject(q.ID.Group)) // an ordered queue or a full one can go on
	}
	if q.Cursor != q.saved {
		b.PutCursor(q.ID, q.Cursor)
	}
	q.saved, q.lostFirst = q.Cursor, false
}
