package messages

import (
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// Amend applies a [command.Amend].
func Amend(b *Batch, a *command.Amend) command.Result {
	var outcome command.AmendResult
	attempt := Attempt{receiptOfAmend, a.Topic, a.IdempotencyKey}
	if b.findReceipt(attempt, outcome.Code) {
		return command.Result{AmendResult: outcome}
	}
	if (a.ID == "") == (a.Key == "") {
		return command.Result{Err: fmt.Errorf("%w request: give either an id or a key", command.ErrInvalid)}
	}
	if err := b.checkDelay(a.To); err != nil {
		return command.Result{Err: err}
	}
	t, err := b.LiveTopic(a.Topic)
	if err != nil {
		return command.Result{Err: err}
	}
	matches := b.matching(t, a.Selector, MaxMatches+1)
	// If an earlier attempt has become a bulk change, what that has left must not be taken for all.
	if len(matches) > MaxMatches || a.Key != "" && b.hasBulkChange(t, a.IdempotencyKey) {
		return command.Result{Err: tooManyMatches(a.ID + a.Key)}
	}
	if a.Cancel {
		if err := b.checkMatchedKeys(t, matches); err != nil {
			return command.Result{Err: err}
		}
	}

	pending := slices.DeleteFunc(slices.Clone(matches), func(d Delayed) bool { return !d.Pending() })
	switch {
	case len(pending) > 0:
		outcome = amendPending(b, a, pending)
	case len(matches) > 0:
		outcome.State = matches[len(matches)-1].State()
	default:
		outcome.State = b.lastState(t, a.Selector)
	}
	b.KeepReceipt(attempt, outcome.Code)
	return command.Result{AmendResult: outcome}
}

func amendPending(b *Batch, a *command.Amend, pending []Delayed) command.AmendResult {
	outcome := command.AmendResult{Changed: len(pending)}
	if a.Cancel {
		b.Each(pending, b.Cancel)
	} else {
		_, due := b.dueTime(a.To)
		due = max(due, b.Now)
		b.Each(pending, func(d *Delayed) { b.move(d, due) })
		outcome.Due = nanos.Time(due)
	}
	outcome.State = pending[len(pending)-1].State()
	return outcome
}

func (b *Batch) move(d *Delayed, due int64) {
	if d.Stage == StageHalf {
		b.unschedule(d)
		d.Due = due // it still waits for its decision too
		b.schedule(d)
	} else {
		b.becomeTimer(d, due)
	}
	b.noteMoved(d)
}

// lastState says what became of a selector that finds no delayed message.
func (b *Batch) lastState(t *store.Topic, sel command.Selector) transport.State {
	var id int64
	if sel.Key != "" && b.Get(store.WordKey(store.SpaceLastEnded, t.ID, sel.Key), codec.IntValue(&id)) {
		if d, found := b.Delayed(id); found {
			return d.State()
		}
	}
	if sel.ID != "" && b.wasEnqueued(t, sel.ID) { // it was sent with no delay
		return transport.StateDelivered
	}
	return transport.StateNotFound
}

func (b *Batch) wasEnqueued(t *store.Topic, id string) (found bool) {
	if _, position, err := record.ParseMessageID(id); err == nil && (position >= t.Since || b.Version < command.Version2) {
		b.Records()
		if at, found, err := store.FindRecord(b.Writes, b.LogStart, position); b.OK(err) && found {
			if r, ok := b.Read(at); ok && r.Topic == t.Name && r.ID() == id {
				return true
			}
		}
	}
	b.OK(store.Scan(b.Writes, store.Prefixed(store.WordKey(store.SpaceKey, t.ID, id)), func(store.Key, []byte) (bool, error) {
		found = true
		return false, nil
	}))
	return found
}
