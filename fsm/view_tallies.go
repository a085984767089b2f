package fsm

import (
	"cmp"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// maxPassedSlots is how far a level's queue is searched for the first message of some topics.
const maxPassedSlots = 20_000

// Pending returns how many delayed and half messages a topic has.
func (v *View) Pending(topic string) int64 {
	t, err := v.own.LiveTopic(topic)
	if err != nil {
		return 0
	}
	return v.own.TopicTallies.Get(t.ID).Pending()
}

// NextDue returns the due time of a topic's first pending message, or zero. It reads no record.
func (v *View) NextDue(topic string) (due time.Time, err error) {
	if v.Pending(topic) == 0 {
		return due, nil
	}
	err = v.withTopic(topic, func(in topicReader) error {
		first, err := in.first(PendingQuery{}, 1)
		if len(first) > 0 {
			due = nanos.Time(first[0].Due)
		}
		return err
	})
	return due, err
}

// BacklogsOf returns some topics' share of each level's backlog and, as level 0, of the
// timers'. A level's NextDue is zero if very many messages of other topics come first.
func (v *View) BacklogsOf(include func(topic string) bool) (levels [1 + command.MaxLevels]Backlog, err error) {
	err = v.withFiles(func(st *store.ReadState) error {
		included := map[store.TopicID]bool{}
		var firstTimer int64
		for id, tally := range st.TopicTallies.All() {
			t := st.TopicsByID.Get(id)
			if !include(t.Name) {
				continue
			}
			included[id] = true
			for _, l := range tally {
				sum := &levels[l.Level]
				sum.Pending, sum.Delivered, sum.Cancelled = sum.Pending+l.Pending, sum.Delivered+l.Delivered, sum.Cancelled+l.Cancelled
			}
			if head := st.TimerHeads.Get(id); head != nil && !t.Options.Pace.Paused {
				due := max(messages.DueOf(head), t.Options.Pace.NotBefore)
				firstTimer = min(cmp.Or(firstTimer, due), due)
			}
		}
		levels[0].NextDue = nanos.Time(firstTimer)
		for level := 1; level <= command.MaxLevels && err == nil; level++ {
			if levels[level].Pending > 0 {
				levels[level].NextDue, err = firstDueOf(st, level, included)
			}
		}
		return err
	})
	return levels, err
}

func firstDueOf(st *store.ReadState, level int, topics map[store.TopicID]bool) (due time.Time, err error) {
	queue, left := st.Bounds.Get(messages.LevelRef(level)), maxPassedSlots
	err = store.ScanSlots(st.Index, messages.LevelRef(level), queue.Min, queue.Max, func(_ int64, s store.Slot) (bool, error) {
		if topics[s.Topic] {
			due = nanos.Time(s.Time)
		}
		left--
		return due.IsZero() && left > 0, nil
	})
	return due, err
}
