package messages

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

func uniqueKeyOf(topic store.TopicID, r *record.Record) store.Key {
	return store.WordKey(store.SpaceUnique, topic, r.Properties.Get(record.PropertyUniqueKey))
}

// lookupKey is how a record in a queue is found by one of its keys.
func lookupKey(topic store.TopicID, word string, r *record.Record) store.Key {
	return store.WordKey(store.SpaceKey, topic, word).Add(r.StoreMillis).Add(r.Position)
}

// RecordAt returns the message that was first stored at a position, or [command.ErrNotFound].
func RecordAt(s *store.ReadState, position int64) ([]byte, error) {
	raw, err := messageAt(s, position)
	if err == nil && raw == nil {
		err = fmt.Errorf("%w: no message starts at position %d of the commit log, or it has been removed", command.ErrNotFound, position)
	}
	return raw, err
}

// messageAt returns nil if there is none.
func messageAt(s *store.ReadState, position int64) ([]byte, error) {
	d, found, err := GetDelayed(s.Index, position)
	at := d.At
	if err == nil && (!found || !d.Pending()) {
		at, found, err = store.FindRecord(s.Index, s.LogStart, position)
	}
	if err != nil || !found {
		return nil, err
	}
	raw, err := s.ReadRaw(nil, at)
	if err != nil {
		return nil, err
	}
	r, _, err := record.Decode(raw)
	if err != nil || r.Position != position { // a copy has no id of its own
		return nil, err
	}
	var t *store.Topic
	if IsParked(&r) {
		t = s.Topics.Get(r.Properties.Get(record.PropertyRealTopic))
		found = t != nil && position >= t.Since
	} else {
		t, found, err = s.QueueOf(s.Index, &r)
	}
	if err != nil || !found || t.Deleting {
		return nil, err
	}
	return raw, nil
}
