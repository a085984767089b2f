package fsm

import (
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// lockLease is how long a queue lock lasts. Clients trust theirs for half as long.
const lockLease = 60 * time.Second

type lease struct {
	clientID string
	expires  int64
}

func (l *lease) code(c *codec.Codec) {
	codec.Text(c, &l.clientID)
	codec.Int(c, &l.expires)
}

func lockKey(group string, ref queueRef) key { return newKey(spaceLock).text(group).queue(ref) }

// Lock takes or renews a client's locks on those of the queues that no other
// client of the group holds. [Result.Granted] lists them.
type Lock struct {
	Group    string
	ClientID string
	Queues   []QueueID
}

func (*Lock) kind() kind { return kindLock }

func (l *Lock) code(c *codec.Codec) {
	codec.Text(c, &l.Group)
	codec.Text(c, &l.ClientID)
	codec.List(c, &l.Queues, codeQueueID)
}

func (l *Lock) apply(b *batch) Result {
	if err := checkGroup(l.Group); err != nil {
		return Result{Err: err}
	}
	var granted []QueueID
	for _, queue := range l.Queues {
		ref, err := b.resolve(queue)
		if err != nil {
			continue
		}
		var held lease
		if k := lockKey(l.Group, ref); !b.get(k, held.code) || held.clientID == l.ClientID || held.expires <= b.now {
			held = lease{l.ClientID, b.now + int64(lockLease)}
			b.put(k, held.code)
			granted = append(granted, queue)
		}
	}
	return Result{Granted: granted}
}

// Unlock gives up those of the queues that the client holds.
type Unlock Lock

func (*Unlock) kind() kind            { return kindUnlock }
func (u *Unlock) code(c *codec.Codec) { (*Lock)(u).code(c) }

func (u *Unlock) apply(b *batch) Result {
	for _, queue := range u.Queues {
		var held lease
		ref, err := b.resolve(queue)
		if k := lockKey(u.Group, ref); err == nil && b.get(k, held.code) && held.clientID == u.ClientID {
			b.delete(k)
		}
	}
	return Result{}
}

// HoldsLocks reports whether any client of a group holds a lock, which is how
// the broker can tell that the group consumes in order.
func (v *View) HoldsLocks(group string) (bool, error) {
	return read(v, func(st *readState) (bool, error) { return st.holdsLocks(group) })
}

func (s *readState) holdsLocks(group string) (bool, error) {
	return s.anyLock(groupKey(spaceLock, group), func(held lease) bool { return held.expires > s.now })
}

// DropStaleLocks removes the locks that have expired. They are no longer in
// anyone's way, but those of a group that never comes back would stay for ever.
type DropStaleLocks struct{}

func (*DropStaleLocks) kind() kind        { return kindDropStaleLocks }
func (*DropStaleLocks) code(*codec.Codec) {}

func (*DropStaleLocks) apply(b *batch) (result Result) {
	b.ok(scan(b.writes, prefixed(newKey(spaceLock)), func(k key, value []byte) (bool, error) {
		var held lease
		err := codec.Decode(value, held.code)
		if held.expires <= b.now {
			b.delete(slices.Clone(k))
			result.Count++
		}
		return true, err
	}))
	return result
}

// HasStaleLocks reports whether any lock has expired by now.
func (v *View) HasStaleLocks(now time.Time) (bool, error) {
	return read(v, func(st *readState) (bool, error) { return st.hasStaleLocks(now) })
}

func (s *readState) hasStaleLocks(now time.Time) (bool, error) {
	return s.anyLock(newKey(spaceLock), func(held lease) bool { return held.expires <= now.UnixNano() })
}

func (s *readState) anyLock(prefix key, wanted func(lease) bool) (found bool, err error) {
	err = scan(s.index, prefixed(prefix), func(_ key, value []byte) (bool, error) {
		var held lease
		err := codec.Decode(value, held.code)
		found = wanted(held)
		return !found, err
	})
	return found, err
}
