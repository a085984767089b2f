package groups

import (
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// LockDuration is how long a queue lock lasts. Clients trust theirs for half as long.
const LockDuration = 60 * time.Second

// queueLock is one client's hold on a queue, for consuming in order.
type queueLock struct {
	clientID string
	expires  int64
}

func (l *queueLock) Code(c *codec.Codec) {
	codec.Text(c, &l.clientID)
	codec.Int(c, &l.expires)
}

func lockKey(group string, ref store.QueueRef) store.Key {
	return store.NewKey(store.SpaceLock).Text(group).Queue(ref)
}

// Lock applies a [command.Lock].
func Lock(b *store.Batch, l *command.Lock) command.Result {
	if err := CheckName(l.Group); err != nil {
		return command.Result{Err: err}
	}
	var granted []command.QueueID
	for _, queue := range l.Queues {
		ref, err := b.Resolve(queue)
		if err != nil {
			continue
		}
		var held queueLock
		if k := lockKey(l.Group, ref); !b.Get(k, held.Code) || held.clientID == l.ClientID || held.expires <= b.Now {
			held = queueLock{l.ClientID, b.Now + int64(LockDuration)}
			b.Put(k, held.Code)
			granted = append(granted, queue)
		}
	}
	return command.Result{Granted: granted}
}

// Unlock applies a [command.Unlock].
func Unlock(b *store.Batch, u *command.Unlock) command.Result {
	for _, queue := range u.Queues {
		var held queueLock
		ref, err := b.Resolve(queue)
		if k := lockKey(u.Group, ref); err == nil && b.Get(k, held.Code) && held.clientID == u.ClientID {
			b.Delete(k)
		}
	}
	return command.Result{}
}

// HoldsLocks reports whether a client of the group holds a lock, by the log's time.
func HoldsLocks(s *store.ReadState, group string) (bool, error) {
	return anyLock(s, store.GroupKey(store.SpaceLock, group), func(held queueLock) bool { return held.expires > s.Now })
}

// DropStaleLocks applies a [command.DropStaleLocks].
func DropStaleLocks(b *store.Batch, _ *command.DropStaleLocks) (result command.Result) {
	b.OK(store.Scan(b.Writes, store.Prefixed(store.NewKey(store.SpaceLock)), func(k store.Key, value []byte) (bool, error) {
		var held queueLock
		err := codec.Decode(value, held.Code)
		if held.expires <= b.Now {
			b.Delete(slices.Clone(k))
			result.Count++
		}
		return true, err
	}))
	return result
}

// HasStaleLocks reports whether any lock has expired by now.
func HasStaleLocks(s *store.ReadState, now time.Time) (bool, error) {
	return anyLock(s, store.NewKey(store.SpaceLock), func(held queueLock) bool { return held.expires <= now.UnixNano() })
}

func anyLock(s *store.ReadState, prefix store.Key, wanted func(queueLock) bool) (found bool, err error) {
	err = store.Scan(s.Index, store.Prefixed(prefix), func(_ store.Key, value []byte) (bool, error) {
		var held queueLock
		err := codec.Decode(value, held.Code)
		found = wanted(held)
		return !found, err
	})
	return found, err
}

// DropTopicLocks removes the locks on a topic's queues.
func DropTopicLocks(b *store.Batch, of store.TopicID) {
	b.DeleteWhere(store.NewKey(store.SpaceLock), func(k store.Key) bool { return store.TopicID(k.Uint32At(len(k)-8)) == of })
}
