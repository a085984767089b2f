package fsm

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// KeyMatch is a record that a [KeyQuery] finds.
type KeyMatch struct {
	Position int64 // for [View.RecordAt]
	Bytes    int
}

// KeyMatches lists what a query finds, the newest first. It reads no record, so
// the query's MaxBytes does not apply.
func (v *View) KeyMatches(q KeyQuery) (matches []KeyMatch, err error) {
	err = v.withQueue(command.QueueID{Topic: q.Topic}, func(st *store.ReadState, ref store.QueueRef, _ Bounds) error {
		found, err := findByKey(st, ref.Topic, q)
		for _, at := range found {
			matches = append(matches, KeyMatch{Position: at.Position, Bytes: int(at.Size)})
		}
		return err
	})
	return matches, err
}

// KeyQuery asks for the records of a topic that have a key.
type KeyQuery struct {
	Topic       string
	Key         string // a unique key or a business key
	FromMillis  int64  // the range of store times, both ends included
	UntilMillis int64
	MaxMessages int
	MaxBytes    int // the first record is returned whatever its size
}

// RecordsByKey returns matching records end to end, the newest first.
func (v *View) RecordsByKey(q KeyQuery) (records []byte, err error) {
	err = v.withQueue(command.QueueID{Topic: q.Topic}, func(st *store.ReadState, ref store.QueueRef, _ Bounds) error {
		found, err := findByKey(st, ref.Topic, q)
		for i := 0; i < len(found) && err == nil; i++ {
			if i > 0 && len(records)+int(found[i].Size) > q.MaxBytes {
				break
			}
			records, err = st.ReadRaw(records, found[i])
		}
		return err
	})
	return records, err
}

// findByKey returns the newest records that match a query.
func findByKey(s *store.ReadState, topic store.TopicID, q KeyQuery) ([]commitlog.Location, error) {
	from, last, limit := max(q.FromMillis, 0), min(q.UntilMillis, math.MaxInt64-1), max(q.MaxMessages, 1)
	if from > last {
		return nil, nil
	}
	var listed, released []commitlog.Location
	prefix := store.WordKey(store.SpaceKey, topic, q.Key)
	inRange := store.Span{From: prefix.Int64(from), Until: prefix.Int64(last + 1), Backward: true}
	errListed := store.Scan(s.Index, inRange, func(_ store.Key, value []byte) (bool, error) {
		listed = append(listed, commitlog.Location{})
		return len(listed) < limit, codec.Decode(value, store.LocationValue(&listed[len(listed)-1]))
	})
	delayedWithKey := store.Prefixed(store.WordKey(store.SpaceUnique, topic, q.Key))
	delayedWithKey.Backward = true
	errReleased := store.Scan(s.Index, delayedWithKey, func(k store.Key, _ []byte) (bool, error) {
		d, found, err := messages.GetDelayed(s.Index, messages.IDOf(k))
		if stored := d.Ended / int64(time.Millisecond); found && d.Stage == messages.StageDelivered && from <= stored && stored <= last {
			released = append(released, d.At)
		}
		return len(released) < limit, err
	})
	found := slices.Concat(listed, released)
	slices.SortFunc(found, func(a, b commitlog.Location) int { return cmp.Compare(b.Position, a.Position) })
	found = slices.Compact(found) // its unique key may be a business key too
	return found[:min(len(found), limit)], errors.Join(errListed, errReleased)
}

// RecordAt returns the message that was stored at a position in the commit log,
// even if retention has moved it. One that has left its queue is not found, and
// neither is anything of a deleted topic.
func (v *View) RecordAt(position int64) ([]byte, error) {
	return read(v, func(st *store.ReadState) ([]byte, error) { return messages.RecordAt(st, position) })
}
