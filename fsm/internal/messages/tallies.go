package messages

import (
	"errors"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

func (b *Batch) countPending(d *Delayed, change int64) {
	b.Tally(d.Level).Pending += change
	b.TopicTally(d.topic, d.Level).Pending += change
}

func (b *Batch) countEnd(d *Delayed, last stage) {
	count := func(t *store.Tally) {
		if last == StageDelivered {
			t.Delivered++
		} else {
			t.Cancelled++
		}
	}
	count(b.Tally(d.Level))
	// Replicas replay entries of version 1 from different snapshots, and would differ.
	if b.Version >= command.Version2 {
		count(b.TopicTally(d.topic, d.Level))
	}
}

// tallyTopics counts each topic's pending messages in an index of version 1, which
// has only the levels' tallies. It reads one key for each, and no record.
func tallyTopics(s *store.Store) (err error) {
	if s.TopicTallies.Len() > 0 {
		return nil
	}
	tallies := map[store.TopicID]store.TopicTally{}
	count := func(topic store.TopicID, level int) {
		t := tallies[topic]
		t.Level(level).Pending++
		tallies[topic] = t
	}
	err = store.Scan(s.Index, store.Prefixed(store.NewKey(store.SpaceDue)), func(k store.Key, _ []byte) (bool, error) {
		if topic := store.TopicID(k.Uint32At(1)); stage(k[1+4]) != StageLevel { // those keys do not say which level
			count(topic, 0)
		}
		return true, nil
	})
	for level := 1; level <= command.MaxLevels; level++ {
		queue := s.Bounds.Get(LevelRef(level))
		err = errors.Join(err, store.ScanSlots(s.Index, LevelRef(level), queue.Min, queue.Max, func(_ int64, slot store.Slot) (bool, error) {
			count(slot.Topic, level)
			return true, nil
		}))
	}
	s.SetTopicTallies(tallies)
	return err
}
