package receive

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// deadLetterRetry is how long a message stays hidden when its dead-letter topic cannot take it.
const deadLetterRetry = time.Minute

// GiveUp applies a [command.GiveUp].
func GiveUp(b *messages.Batch, g *command.GiveUp) command.Result {
	q := edit(b, g.Group, g.Lease.Queue)
	l, status := check(q, g.Lease)
	switch status {
	case isClosed:
		return command.Result{}
	case isReplaced, isUnknown:
		return command.Result{Err: status.refusal(g.Lease)}
	}
	if err := deadLetter(b, q, l); err != nil {
		return command.Result{Err: err}
	}
	q.Save()
	return command.Result{Count: 1}
}

// ExpireLastAttempts applies a [command.ExpireLastAttempts].
func ExpireLastAttempts(b *messages.Batch, e *command.ExpireLastAttempts) (result command.Result) {
	attempts, err := leases.LastAttempts(b.Writes, e.From, b.Now, e.Quota.Messages)
	b.OK(err)
	quota := e.Quota
	for _, a := range attempts {
		slot, _ := findSlot(b, a.Queue.QueueRef, a.Offset)
		if !quota.Spend(slot.Size) {
			break
		}
		result.Count++
		l, found, err := leases.Find(b.Writes, a.Queue, a.Offset)
		if !b.OK(err) || !found || !l.Last || l.Deadline != a.Deadline {
			a.Forget(b.Batch)
			continue
		}
		q := leases.Edit(b.Batch, a.Queue)
		expire(b, q, l)
		q.Save()
	}
	return result
}

// expire ends a message that is out of attempts, or else puts that off. It reports which.
func expire(b *messages.Batch, q *leases.Queue, l leases.Lease) (ended bool) {
	if deadLetter(b, q, l) == nil {
		return true
	}
	later := l
	later.Deadline, later.Holder, later.Last = b.Now+int64(deadLetterRetry), 0, true
	q.Replace(l, later)
	return false
}

// deadLetter closes a lease and copies its message, unless the topic for that refuses it.
func deadLetter(b *messages.Batch, q *leases.Queue, l leases.Lease) error {
	slot, found := findSlot(b, q.ID.QueueRef, l.Offset)
	if found {
		t, err := deadLetterTopic(b, q.ID.Group)
		if err != nil {
			return err
		}
		if r, ok := b.Read(b.Locate(slot.Location)); ok {
			b.Enqueue(t, 0, letterOf(&r, l))
		}
	}
	q.Close(l)
	return nil
}

func findSlot(b *messages.Batch, ref store.QueueRef, offset int64) (store.Slot, bool) {
	b.Slots(ref) // writes those of this entry
	slot, found, err := store.FindSlot(b.Writes, ref, offset)
	return slot, b.OK(err) && found && offset >= b.Bounds.Get(ref).Min
}

func deadLetterTopic(b *messages.Batch, group string) (*store.Topic, error) {
	config := command.NewTopic(transport.DeadLetterPrefix+group, 1)
	if err := meta.CheckPutTopic(b.Batch, config); err != nil {
		return nil, err
	}
	t := b.Topics.Get(config.Name)
	if t == nil {
		return meta.PutTopic(b.Batch, config), nil
	}
	if t.Perm&transport.PermWrite == 0 {
		return nil, fmt.Errorf("%w: the topic %q does not allow writing", command.ErrForbidden, t.Name)
	}
	return t, nil
}

// letterOf returns the copy that a consumer's last send-back would make.
func letterOf(r *record.Record, l leases.Lease) *record.Record {
	letter := &record.Record{
		Flag: r.Flag, SysFlag: r.SysFlag &^ record.FlagTransaction, BornMillis: r.BornMillis, BornHost: r.BornHost,
		ReconsumeTimes: l.Attempt, Properties: r.Properties, Body: r.Body,
	}
	// A message whose properties are at their limit must still become a letter.
	note := func(name, value string) {
		if with := letter.Properties.With(name, cmp.Or(r.Properties.Get(name), value)); len(with) <= record.MaxPropertiesBytes {
			letter.Properties = with
		}
	}
	note(record.PropertyRetryTopic, cmp.Or(l.Origin, r.Topic))
	note(record.PropertyOriginID, r.ID())
	return letter
}
