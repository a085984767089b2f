package fsm

import (
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/receive"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// Receives reports whether a group consumes a topic through leases.
func (v *View) Receives(group, topic string) bool {
	t := v.own.Topics.Get(topic)
	return t != nil && v.own.Receives(group, t.ID)
}

// GroupCursor is how far a group has come in a queue that it receives.
type GroupCursor struct {
	Next int64 // the first offset that has never been handed out or passed over
	End  int64 // of the queue
	Open int64 // leases
}

// Cursor reports whether a group receives a queue, and how far it has come.
func (v *View) Cursor(group string, queue command.QueueID) (GroupCursor, bool) {
	ref, err := v.own.Resolve(queue)
	cursor, found := v.own.Cursors.Lookup(store.GroupQueue{Group: group, QueueRef: ref})
	bounds := v.own.Bounds.Get(ref)
	return GroupCursor{Next: max(cursor.Next, bounds.Min), End: bounds.Max, Open: cursor.Open}, err == nil && found
}

// Redelivered returns how many expired leases on a topic have been handed out again
// since the group began to receive it.
func (v *View) Redelivered(group, topic string) (count int64) {
	if t := v.own.Topics.Get(topic); t != nil {
		for id := range t.UsedQueues {
			count += v.own.Cursors.Get(store.GroupQueue{Group: group, QueueRef: store.QueueRef{Topic: t.ID, ID: id}}).Redelivered
		}
	}
	return count
}

// DueQuery asks for the expired leases that a [command.Lease] on a topic can claim in a queue.
type DueQuery struct {
	Group, Topic string
	Queue        command.QueueID // of that topic, or of the group's retry topic
	Ordered      bool
	Now          time.Time
	Limit        int
}

// DueLeases returns the offsets for a [command.Claim].
func (v *View) DueLeases(query DueQuery) (offsets []int64, err error) {
	err = v.withQueue(query.Queue, func(st *store.ReadState, ref store.QueueRef, _ Bounds) (err error) {
		q, now := store.GroupQueue{Group: query.Group, QueueRef: ref}, max(nanos.Of(query.Now), st.Now)
		switch cursor := st.Cursors.Get(q); {
		case query.Queue.Topic == transport.RetryPrefix+query.Group:
			offsets, err = leases.Due(st.Index, q, cursor, query.Topic, now, query.Limit)
		case query.Ordered:
			offsets, err = leases.DueInOrder(st.Index, q, cursor, now, query.Limit)
		default:
			offsets, err = leases.Due(st.Index, q, cursor, "", now, query.Limit)
		}
		return err
	})
	return offsets, err
}

// CanRepeat reports whether a [command.Lease] with an attempt id would grant an earlier one's leases again.
func (v *View) CanRepeat(group, topic, attemptID string) (bool, error) {
	return read(v, func(st *store.ReadState) (bool, error) {
		open, err := receive.OpenUnder(&st.Tables, st.Index, group, topic, attemptID)
		return len(open) > 0, err
	})
}

// Lease is a message that a group has been given, and has not acknowledged.
type Lease struct {
	Attempt  int32
	Since    time.Time // when it was last handed out
	Deadline time.Time
	Held     bool // it is renewed until Deadline, unless its holder goes
	Last     bool // at Deadline it becomes a dead letter
}

// Lease returns a group's open lease on a message, if it has one.
func (v *View) Lease(group string, queue command.QueueID, offset int64) (lease Lease, found bool, err error) {
	err = v.withQueue(queue, func(st *store.ReadState, ref store.QueueRef, _ Bounds) (err error) {
		var l leases.Lease
		l, found, err = leases.Find(st.Index, store.GroupQueue{Group: group, QueueRef: ref}, offset)
		lease = Lease{Attempt: l.Attempt, Since: nanos.Time(l.Since), Deadline: nanos.Time(l.Deadline), Held: l.Holder != 0, Last: l.Last}
		return err
	})
	return lease, found, err
}

// GroupHolder is a holder of leases in a group.
type GroupHolder struct {
	Group  string
	Holder command.Holder
}

// Holders returns all that have an open lease. It reads those leases.
func (v *View) Holders() (map[GroupHolder]bool, error) {
	return read(v, func(st *store.ReadState) (map[GroupHolder]bool, error) {
		holders := make(map[GroupHolder]bool)
		for q, cursor := range st.Cursors.All() {
			if err := leases.ScanHeld(st.Index, q, cursor, func(l leases.Lease) { holders[GroupHolder{q.Group, l.Holder}] = true }); err != nil {
				return nil, err
			}
		}
		return holders, nil
	})
}

// LastAttemptsDue reports whether a [command.ExpireLastAttempts] would find anything at a
// time. It also returns a From for that command, and for the next call, that skips no lease.
func (v *View) LastAttemptsDue(from int64, now time.Time) (due bool, nextFrom int64, err error) {
	err = v.withFiles(func(st *store.ReadState) error {
		first, err := leases.LastAttempts(st.Index, from, max(nanos.Of(now), st.Now), 1)
		due, nextFrom = len(first) > 0, st.Now
		if due {
			nextFrom = min(nextFrom, first[0].Deadline)
		}
		return err
	})
	return due, nextFrom, err
}

// Policy returns a group's policy. A group that has none, or does not exist, has the default.
func (v *View) Policy(group string) (command.Policy, error) {
	return read(v, func(st *store.ReadState) (command.Policy, error) { return groups.PolicyOf(st.Index, group) })
}

// InPopMode returns what the last [command.SetConsumeMode] has set.
func (v *View) InPopMode(group, topic string) (bool, error) {
	return read(v, func(st *store.ReadState) (bool, error) { return groups.InPopMode(st.Index, group, topic) })
}
