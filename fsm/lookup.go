package fsm

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport/record"
)

func wordKey(space byte, topic topicID, word string) key {
	return draft(space, len(word)+23).addTopic(topic).addText(word)
}

func uniqueKeyOf(topic topicID, r *record.Record) key {
	return wordKey(spaceUnique, topic, r.Properties.Get(record.PropertyUniqueKey))
}

// lookupKey is how a record in a queue is found by one of its keys.
func lookupKey(topic topicID, word string, r *record.Record) key {
	return wordKey(spaceKey, topic, word).add(r.StoreMillis).add(r.Position)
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
	err = v.withQueue(QueueID{Topic: q.Topic}, func(st *readState, ref queueRef, _ Bounds) error {
		found, err := st.findByKey(ref.topic, q)
		for i := 0; i < len(found) && err == nil; i++ {
			if i > 0 && len(records)+int(found[i].Size) > q.MaxBytes {
				break
			}
			records, err = st.readRaw(records, found[i])
		}
		return err
	})
	return records, err
}

// findByKey returns the newest records that match a query.
func (s *readState) findByKey(topic topicID, q KeyQuery) ([]location, error) {
	from, last, limit := max(q.FromMillis, 0), min(q.UntilMillis, math.MaxInt64-1), max(q.MaxMessages, 1)
	if from > last {
		return nil, nil
	}
	var listed, released []location
	prefix := wordKey(spaceKey, topic, q.Key)
	errListed := scan(s.index, span{from: prefix.int64(from), until: prefix.int64(last + 1), backward: true}, func(_ key, value []byte) (bool, error) {
		listed = append(listed, location{})
		return len(listed) < limit, codec.Decode(value, locationValue(&listed[len(listed)-1]))
	})
	delayedWithKey := prefixed(wordKey(spaceUnique, topic, q.Key))
	delayedWithKey.backward = true
	errReleased := scan(s.index, delayedWithKey, func(k key, _ []byte) (bool, error) {
		d, found, err := getDelayed(s.index, idOf(k))
		if stored := d.ended / int64(time.Millisecond); found && d.stage == stageDelivered && from <= stored && stored <= last {
			released = append(released, d.at)
		}
		return len(released) < limit, err
	})
	found := slices.Concat(listed, released)
	slices.SortFunc(found, func(a, b location) int { return cmp.Compare(b.Position, a.Position) })
	found = slices.Compact(found) // its unique key may be a business key too
	return found[:min(len(found), limit)], errors.Join(errListed, errReleased)
}
