package retention

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// A dead letter waits for an operator, who sends it again or deletes it. That can
// happen in any order, so a queue of dead letters may have gaps.

func resolveLetters(s *store.Tables, queue command.QueueID) (*store.Topic, store.QueueRef, error) {
	ref, err := s.Resolve(queue)
	if err != nil {
		return nil, ref, err
	}
	t := s.TopicsByID.Get(ref.Topic)
	if _, isLetter := t.DeadLetterOwner(); !isLetter {
		return nil, ref, fmt.Errorf("%w topic %q: it does not hold dead letters", command.ErrInvalid, t.Name)
	}
	return t, ref, nil
}

func resentKey(ref store.QueueRef, offset int64) store.Key {
	return store.NewKey(store.SpaceResent).Queue(ref).Int64(offset)
}

// ResentAt returns the log's time when a letter was sent again, or 0.
func ResentAt(index store.Reader, ref store.QueueRef, offset int64) (at int64, err error) {
	_, err = store.Get(index, resentKey(ref, offset), codec.IntValue(&at))
	return at, err
}

// scanResent visits the letters that were sent again, from an offset on.
func scanResent(index store.Reader, ref store.QueueRef, from int64, visit func(store.Slot) (bool, error)) error {
	resent := store.Span{From: resentKey(ref, from), Until: store.NewKey(store.SpaceResent).Queue(ref).End()}
	return store.Scan(index, resent, func(k store.Key, _ []byte) (bool, error) {
		letter, found, err := store.FindSlot(index, ref, k.Int64At(len(k)-8))
		if err != nil || !found {
			return true, err
		}
		return visit(letter)
	})
}

// removeLetter takes a slot out of any place in a queue.
func removeLetter(b *messages.Batch, t *store.Topic, ref store.QueueRef, offset int64) {
	if k := resentKey(ref, offset); b.Get(k, codec.IntValue(new(int64))) {
		b.Delete(k)
		b.ChangeOptions(t, func(o *store.TopicOptions) { o.Resent-- })
	}
	b.Slots(ref).Replace(b.Batch, offset)
	old := b.Bounds.Get(ref)
	head := old.Min
	if offset == head {
		head = old.Max
		b.OK(store.ScanSlots(b.Writes, ref, offset, old.Max, func(next int64, _ store.Slot) (bool, error) {
			head = next
			return false, nil
		}))
		b.RaiseMin(ref, head)
	}
	b.ChangeOptions(t, func(o *store.TopicOptions) { o.Gaps += 1 - (head - old.Min) })
}

// Resend applies a [command.Resend].
func Resend(b *messages.Batch, r *command.Resend) command.Result {
	t, ref, err := resolveLetters(&b.Tables, r.Queue)
	if err != nil {
		return command.Result{Err: err}
	}
	b.Slots(ref)
	_, found, err := store.FindSlot(b.Writes, ref, max(r.Offset, 0))
	if !b.OK(err) || !found || r.Offset < b.Bounds.Get(ref).Min {
		return command.Result{Err: fmt.Errorf("%w: the dead letter at offset %d of %q has been deleted", command.ErrNotFound, r.Offset, r.Queue.Topic)}
	}
	if resent, err := ResentAt(b.Writes, ref, r.Offset); !b.OK(err) || resent != 0 {
		return command.Result{}
	}
	var result command.Result
	if len(r.Copy.Messages) > 0 {
		if result = messages.Send(b, &r.Copy); result.Err != nil {
			return result
		}
		result.Count = 1
	}
	b.Put(resentKey(ref, r.Offset), codec.IntValue(&b.Now))
	b.ChangeOptions(t, func(o *store.TopicOptions) { o.Resent++ })
	return result
}

// DeleteDeadLetters applies a [command.DeleteDeadLetters].
func DeleteDeadLetters(b *messages.Batch, d *command.DeleteDeadLetters) command.Result {
	t, ref, err := resolveLetters(&b.Tables, d.Queue)
	if err != nil {
		return command.Result{Err: err}
	}
	m := newRemover(b)
	owner, _ := t.DeadLetterOwner()
	var decisions []Removal
	quota := d.Quota
	b.OK(store.ScanSlots(b.Writes, ref, max(d.From, b.Bounds.Get(ref).Min), d.Until, func(_ int64, s store.Slot) (bool, error) {
		if !quota.Spend(s.Size) {
			return false, nil
		}
		decisions = append(decisions, Removal{queue: ref.ID, Slot: s, waiting: []string{owner}, reason: command.DeletedByOperator})
		return true, nil
	}))
	m.removeAll(t, decisions, d.Quota)
	return m.finish()
}
