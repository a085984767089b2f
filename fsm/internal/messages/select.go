package messages

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// These bound the messages that one id or key may stand for in a command, which
// every replica carries out in one go, and the keys that those have in all.
const (
	MaxMatches     = 1000
	maxMatchedKeys = 32 << 10
)

func tooManyMatches(word string) error {
	return fmt.Errorf("%w: more than %d delayed messages have the id or key %.100q; list them, and name each by its offset id",
		command.ErrTooMany, MaxMatches, word)
}

// checkMatchedKeys refuses to cancel messages that have too many keys in all.
func (b *Batch) checkMatchedKeys(t *store.Topic, matches []Delayed) error {
	if !t.Options.ManyKeys {
		return nil
	}
	keys := 0
	for _, d := range matches {
		if !d.Pending() {
			continue
		}
		r, _ := b.Read(d.At)
		keys += r.Properties.CountKeys()
		if keys > maxMatchedKeys {
			return fmt.Errorf("%w: the messages that it would cancel have more than %d keys in all; list them, and name each by its offset id",
				command.ErrTooMany, maxMatchedKeys)
		}
	}
	return nil
}

// VisitSelected calls each with the selected messages, in the order in which they were
// accepted, for as long as it returns true.
func VisitSelected(sel command.Selector, r store.Reader, topic store.TopicID, each func(Delayed) bool) error {
	listed := store.WordKey(store.SpacePendingKey, topic, sel.Key)
	if sel.ID != "" {
		if d, found, err := ParkedAs(r, topic, sel.ID); err != nil {
			return err
		} else if found {
			each(d)
			return nil
		}
		listed = store.WordKey(store.SpaceUnique, topic, sel.ID)
	}
	return visitListed(r, store.Prefixed(listed), each)
}

// ParkedAs finds the message of a topic whose parked record has a message id.
func ParkedAs(r store.Reader, topic store.TopicID, messageID string) (Delayed, bool, error) {
	host, id, err := record.ParseMessageID(messageID)
	if err != nil {
		return Delayed{}, false, nil //nolint:nilerr // it is some other kind of id
	}
	d, found, err := GetDelayed(r, id)
	return d, found && d.topic == topic && d.Host == host, err
}

func visitListed(r store.Reader, listed store.Span, each func(Delayed) bool) error {
	return store.Scan(r, listed, func(k store.Key, _ []byte) (bool, error) {
		d, err := ListedDelayed(r, IDOf(k))
		return err == nil && each(d), err
	})
}

// KeyHints has, for some business keys, the first id that was last found pending
// under each. It is no part of the state, and must be dropped with its store.
type KeyHints map[string]int64

// These bound KeyHints.
const (
	maxKeyHints           = 16 << 10
	maxRememberedKeyBytes = 512
)

// matching returns the first messages that a selector picks.
//
// A key that is replaced again and again leaves a long trail of deletions in the
// index. So a search starts at the key's hint. Ids only rise, so that never changes
// the result.
func (b *Batch) matching(t *store.Topic, sel command.Selector, limit int) (matches []Delayed) {
	collect := func(d Delayed) bool {
		matches = append(matches, d)
		return len(matches) < limit
	}
	if sel.ID != "" {
		b.OK(VisitSelected(sel, b.Writes, t.ID, collect))
		return matches
	}
	listed := store.WordKey(store.SpacePendingKey, t.ID, sel.Key)
	b.OK(visitListed(b.Writes, store.Span{From: listed.Int64(b.hints[string(listed)]), Until: listed.End()}, collect))
	if len(matches) > 0 && len(listed) <= maxRememberedKeyBytes {
		if len(b.hints) == maxKeyHints {
			clear(b.hints)
		}
		b.hints[string(listed)] = matches[0].ID
	}
	return matches
}
