package fsm

import (
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// These bound the messages that one id or key may stand for in a command, which
// every replica carries out in one go, and the keys that those have in all.
const (
	maxMatches     = 1000
	maxMatchedKeys = 32 << 10
)

func tooManyMatches(word string) error {
	return fmt.Errorf("%w request: more than %d delayed messages have the id or key %.100q; list them, and name each by its offset id",
		ErrInvalid, maxMatches, word)
}

// checkMatchedKeys refuses to cancel messages that have too many keys in all.
func (b *batch) checkMatchedKeys(t *topic, matches []delayed) error {
	if !t.options.manyKeys {
		return nil
	}
	keys := 0
	for _, d := range matches {
		if !d.pending() {
			continue
		}
		r, _ := b.read(d.at)
		if keys += r.Properties.CountKeys(); keys > maxMatchedKeys {
			return fmt.Errorf("%w request: the messages that it would cancel have more than %d keys in all; list them, and name each by its offset id",
				ErrInvalid, maxMatchedKeys)
		}
	}
	return nil
}

// Selector picks delayed messages within a topic. At most one field is set.
type Selector struct {
	// ID is a unique key, or the message id of the parked record. It also finds
	// messages that have ended, for as long as retention keeps their end.
	ID string
	// Key is a business key. It finds only pending messages.
	Key string
}

// visit calls each with the selected messages, in the order in which they were
// accepted, for as long as it returns true.
func (sel Selector) visit(r pebble.Reader, topic topicID, each func(delayed) bool) error {
	listed := wordKey(spacePendingKey, topic, sel.Key)
	if sel.ID != "" {
		if host, id, err := record.ParseMessageID(sel.ID); err == nil {
			if d, found, err := getDelayed(r, id); err != nil {
				return err
			} else if found && d.topic == topic && d.host == host {
				each(d)
				return nil
			}
		}
		listed = wordKey(spaceUnique, topic, sel.ID)
	}
	return visitListed(r, prefixed(listed), each)
}

func visitListed(r pebble.Reader, listed span, each func(delayed) bool) error {
	return scan(r, listed, func(k key, _ []byte) (bool, error) {
		d, err := listedDelayed(r, idOf(k))
		return err == nil && each(d), err
	})
}

// These bound store.firstPending.
const (
	maxFirstPending       = 16 << 10
	maxRememberedKeyBytes = 512
)

// matching returns the first messages that a selector picks.
//
// A key that is replaced again and again leaves a long trail of deletions in the
// index. So the store remembers the first id that was last found under a key, and
// the next search starts there. Ids only rise, so that never changes the result.
func (b *batch) matching(t *topic, sel Selector, limit int) (matches []delayed) {
	collect := func(d delayed) bool {
		matches = append(matches, d)
		return len(matches) < limit
	}
	if sel.ID != "" {
		b.ok(sel.visit(b.writes, t.id, collect))
		return matches
	}
	listed := wordKey(spacePendingKey, t.id, sel.Key)
	b.ok(visitListed(b.writes, span{from: listed.int64(b.firstPending[string(listed)]), until: listed.end()}, collect))
	if len(matches) > 0 && len(listed) <= maxRememberedKeyBytes {
		if len(b.firstPending) == maxFirstPending {
			clear(b.firstPending)
		}
		b.firstPending[string(listed)] = matches[0].id
	}
	return matches
}

// Amend cancels or moves the pending messages that a selector picks.
type Amend struct {
	Topic string
	Selector
	Cancel bool
	To     Delay // for a move; a time that has passed, or none, means now

	// IdempotencyKey is as for a [Send].
	IdempotencyKey string
}

// AmendResult is the outcome of an [Amend]. It is final: what was cancelled is never
// released, and what was too late has been released once.
type AmendResult struct {
	Changed int
	// State is that of the changed messages or, if there were none, of the
	// latest message that the selector stands for.
	State transport.State
	Due   time.Time // of the moved messages
}

func (v *AmendResult) code(c *codec.Codec) {
	codec.Int(c, &v.Changed)
	codec.Text(c, &v.State)
	codeTime(c, &v.Due)
}

func (*Amend) kind() kind { return kindAmend }

func (a *Amend) code(c *codec.Codec) {
	codec.Text(c, &a.Topic)
	codec.Text(c, &a.ID)
	codec.Text(c, &a.Key)
	codec.Bool(c, &a.Cancel)
	a.To.code(c)
	codec.Text(c, &a.IdempotencyKey)
}

func (a *Amend) apply(b *batch) Result {
	var outcome AmendResult
	attempt := attempt{kindAmend, a.Topic, a.IdempotencyKey}
	if b.findReceipt(attempt, outcome.code) {
		return Result{AmendResult: outcome}
	}
	if (a.ID == "") == (a.Key == "") {
		return Result{Err: fmt.Errorf("%w request: give either an id or a key", ErrInvalid)}
	}
	if err := b.checkDelay(a.To); err != nil {
		return Result{Err: err}
	}
	t, err := b.liveTopic(a.Topic)
	if err != nil {
		return Result{Err: err}
	}
	matches := b.matching(t, a.Selector, maxMatches+1)
	if len(matches) > maxMatches {
		return Result{Err: tooManyMatches(a.ID + a.Key)}
	}
	if a.Cancel {
		if err := b.checkMatchedKeys(t, matches); err != nil {
			return Result{Err: err}
		}
	}

	switch pending := slices.DeleteFunc(slices.Clone(matches), func(d delayed) bool { return !d.pending() }); {
	case len(pending) > 0:
		outcome = a.change(b, pending)
	case len(matches) > 0:
		outcome.State = matches[len(matches)-1].state()
	default:
		outcome.State = b.lastState(t, a.Selector)
	}
	b.keepReceipt(attempt, outcome.code)
	return Result{AmendResult: outcome}
}

func (a *Amend) change(b *batch, pending []delayed) AmendResult {
	outcome := AmendResult{Changed: len(pending)}
	if a.Cancel {
		b.each(pending, b.cancel)
	} else {
		_, due := b.dueTime(a.To)
		due = max(due, b.now)
		b.each(pending, func(d *delayed) { b.move(d, due) })
		outcome.Due = fromNanos(due)
	}
	outcome.State = pending[len(pending)-1].state()
	return outcome
}

func (b *batch) move(d *delayed, due int64) {
	if d.stage != stageHalf {
		b.becomeTimer(d, due)
		return
	}
	b.unschedule(d)
	d.due = due // it still waits for its decision too
	b.schedule(d)
}

// lastState says what became of a selector that finds no delayed message.
func (b *batch) lastState(t *topic, sel Selector) transport.State {
	var id int64
	if sel.Key != "" && b.get(wordKey(spaceLastEnded, t.id, sel.Key), number(&id)) {
		if d, found := b.delayed(id); found {
			return d.state()
		}
	}
	if sel.ID != "" && b.wasEnqueued(t, sel.ID) { // it was sent with no delay
		return transport.StateDelivered
	}
	return transport.StateNotFound
}

func (b *batch) wasEnqueued(t *topic, id string) (found bool) {
	if _, position, err := record.ParseMessageID(id); err == nil && (position >= t.since || b.version < version2) {
		b.records()
		if at, found, err := findRecord(b.writes, b.logStart, position); b.ok(err) && found {
			if r, ok := b.read(at); ok && r.Topic == t.Name && r.ID() == id {
				return true
			}
		}
	}
	b.ok(scan(b.writes, prefixed(wordKey(spaceKey, t.id, id)), func(key, []byte) (bool, error) {
		found = true
		return false, nil
	}))
	return found
}
