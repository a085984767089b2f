package store

import (
	"slices"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// TopicTally is a topic's share of each [Tally] in which it has had one. Version 1
// kept none, so Delivered and Cancelled count only what has ended since.
type TopicTally []LevelTally

// LevelTally is a [Tally], and the level that it is of.
type LevelTally struct {
	Level int
	Tally
}

func (t *TopicTally) Code(c *codec.Codec) {
	codec.List(c, (*[]LevelTally)(t), func(c *codec.Codec, l *LevelTally) {
		codec.Int(c, &l.Level)
		l.Code(c)
	})
}

// Level returns the tally of a level, which it adds if need be.
func (t *TopicTally) Level(level int) *Tally {
	i, found := slices.BinarySearchFunc(*t, level, func(l LevelTally, level int) int { return l.Level - level })
	if !found {
		*t = slices.Insert(*t, i, LevelTally{Level: level})
	}
	return &(*t)[i].Tally
}

// Pending adds up all levels.
func (t TopicTally) Pending() (count int64) {
	for _, l := range t {
		count += l.Pending
	}
	return count
}

func (s *Store) loadTopicTally(k Key, value []byte) error {
	var t TopicTally
	err := codec.Decode(value, t.Code)
	s.TopicTallies.Set(TopicID(k.Uint32At(1)), t)
	return err
}

// TopicTally returns a topic's tally of a level, to be changed before the next call.
func (b *Batch) TopicTally(topic TopicID, level int) *Tally {
	t, isOwn := b.unsavedTallies[topic]
	if !isOwn { // readers have the slice of the last batch
		t = slices.Clone(b.TopicTallies.Get(topic))
	}
	before := len(t)
	tally := t.Level(level)
	if !isOwn || len(t) > before {
		b.unsavedTallies[topic] = t
	}
	return tally
}

// SetTopicTallies is for a store that has just been opened. The next commit saves them.
func (s *Store) SetTopicTallies(tallies map[TopicID]TopicTally) {
	for topic, t := range tallies {
		s.TopicTallies.Set(topic, t)
		s.unsavedTallies[topic] = slices.Clone(t)
	}
}

// saveTopicTallies leaves out those that are zero, as a count of an index of version 1 does.
func (b *Batch) saveTopicTallies() {
	for topic, t := range b.unsavedTallies {
		t = slices.DeleteFunc(t, func(l LevelTally) bool { return l.Tally == Tally{} })
		if k := TopicPrefix(SpaceTopicTally, topic); len(t) == 0 {
			b.TopicTallies.Delete(topic)
			b.Delete(k)
		} else {
			b.TopicTallies.Set(topic, t)
			b.Put(k, t.Code)
		}
	}
	if len(b.unsavedTallies) > 0 {
		b.unsavedTallies = make(map[TopicID]TopicTally)
	}
}
