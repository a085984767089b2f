package receive

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/messages"
)

// status is what has become of the delivery that a [command.LeaseID] names.
type status int

const (
	isOpen status = iota
	isClosed
	isReplaced
	isUnknown
)

// check takes nil for a queue that the group does not receive. Nothing is kept of a closed
// lease, so any token that could have been its own will do for one.
func check(q *leases.Queue, id command.LeaseID) (leases.Lease, status) {
	if q == nil || id.Offset < 0 || id.Offset >= q.Next || id.Token <= 0 || id.Token > q.Token {
		return leases.Lease{}, isUnknown
	}
	l, found := q.Find(id.Offset)
	switch {
	case !found:
		return l, isClosed
	case l.Token != id.Token:
		return l, isReplaced
	}
	return l, isOpen
}

func (s status) refusal(id command.LeaseID) error {
	cause := "the group was never given it, or has been reset since"
	switch s {
	case isClosed:
		cause = "it has been acknowledged, or has become a dead letter"
	case isReplaced:
		cause = "its invisible time ended, and it has been handed out again"
	}
	return fmt.Errorf("%w for offset %d in queue %d of %.130q: %s", command.ErrStaleLease, id.Offset, id.Queue.ID, id.Queue.Topic, cause)
}

// Ack applies a [command.Ack].
func Ack(b *messages.Batch, a *command.Ack) command.Result {
	acked := make([]bool, len(a.Leases))
	var q *leases.Queue
	for i, id := range a.Leases {
		if q == nil {
			q = edit(b, a.Group, id.Queue)
		}
		l, status := check(q, id)
		if status == isOpen {
			q.Close(l)
		}
		acked[i] = status == isOpen || status == isClosed
		// Neighbours in one queue share the write of its cursor.
		if q != nil && (i+1 == len(a.Leases) || a.Leases[i+1].Queue != id.Queue) {
			q.Save()
			q = nil
		}
	}
	return command.Result{Acked: acked}
}

// ChangeInvisibility applies a [command.ChangeInvisibility].
func ChangeInvisibility(b *messages.Batch, c *command.ChangeInvisibility) command.Result {
	if err := checkInvisibility(c.Invisible); err != nil {
		return command.Result{Err: err}
	}
	q := edit(b, c.Group, c.Lease.Queue)
	l, status := check(q, c.Lease)
	if status != isOpen {
		return command.Result{Err: status.refusal(c.Lease)}
	}
	setDeadline(q, l, b.Now+int64(c.Invisible))
	q.Save()
	return command.Result{}
}

// setDeadline also takes a lease from its holder.
func setDeadline(q *leases.Queue, old leases.Lease, deadline int64) {
	l := old
	l.Deadline, l.Holder = deadline, 0
	q.Replace(old, l)
}

// ShortenLeases applies a [command.ShortenLeases].
func ShortenLeases(b *messages.Batch, s *command.ShortenLeases) (result command.Result) {
	if err := checkInvisibility(s.After); err != nil {
		return command.Result{Err: err}
	}
	for _, id := range groups.ReceivedQueues(b.Batch, s.Group) {
		q := leases.Edit(b.Batch, id)
		b.OK(leases.ScanHeld(b.Writes, id, q.Cursor, func(l leases.Lease) {
			if l.Holder == s.Holder {
				setDeadline(q, l, min(max(l.Deadline, b.Now), b.Now+int64(s.After)))
				result.Count++
			}
		}))
		q.Save()
	}
	return result
}
