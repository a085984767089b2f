package fsm

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// The bytes of a long backlog are estimated from so many stretches of each queue.
const (
	unreadSamples      = 8
	unreadSampleLength = store.MaxRun
)

// Unread is what retention keeps of one topic for one group.
type Unread struct {
	Group, Topic string
	DeadLetters  bool // they wait for an operator
	Messages     int64
	Bytes        int64
	Oldest       time.Time // when the first of them was stored
}

// Unread returns what each group has yet to consume of a topic, if anything.
func (v *View) Unread(topic string) (all []Unread, err error) {
	err = v.withFiles(func(st *store.ReadState) error {
		t, err := st.LiveTopic(topic)
		if err != nil || t.ID == store.ScheduleTopicID {
			return err
		}
		queues := make(map[store.QueueRef]store.QueueBounds)
		for _, ref := range st.QueuesOf(t) {
			queues[ref] = st.Bounds.Get(ref)
		}
		var r groups.Consumers
		if len(queues) > 0 {
			r, err = groups.ConsumersOf(&st.Tables, st.Index, t)
		}
		owner, isLetter := t.DeadLetterOwner()

		for _, g := range r.Groups {
			unread, failure := measureUnread(st.Index, g, queues)
			all, err = append(all, unread), errors.Join(err, failure)
		}
		if isLetter {
			letters, failure := measureUnread(st.Index, &groups.Progress{Name: owner}, queues)
			letters.DeadLetters = true
			settled := t.Options.Gaps + t.Options.Resent
			letters.Bytes -= settled * (letters.Bytes / max(letters.Messages, 1))
			letters.Messages -= settled
			all = append(slices.DeleteFunc(all, func(u Unread) bool { return u.Group == owner }), letters)
			err = errors.Join(err, failure)
		}
		return err
	})
	for i := range all {
		all[i].Topic = topic
	}
	return slices.DeleteFunc(all, func(u Unread) bool { return u.Messages == 0 }), err
}

func measureUnread(index store.Reader, g *groups.Progress, queues map[store.QueueRef]store.QueueBounds) (Unread, error) {
	unread := Unread{Group: g.Name}
	for ref, queue := range queues {
		from, err := g.FirstUnread(index, ref, queue)
		if err != nil {
			return unread, err
		}
		length := queue.Max - from
		var sampled, sampledBytes int64
		for step := max(length/unreadSamples, unreadSampleLength); from < queue.Max; from += step {
			left := unreadSampleLength
			err := store.ScanSlots(index, ref, from, min(from+step, queue.Max), func(_ int64, s store.Slot) (bool, error) {
				if stored := nanos.Time(s.Time); !stored.After(cmp.Or(unread.Oldest, stored)) {
					unread.Oldest = stored
				}
				sampled, sampledBytes, left = sampled+1, sampledBytes+int64(s.Size), left-1
				return left > 0, nil
			})
			if err != nil {
				return unread, err
			}
		}
		if sampled > 0 {
			unread.Messages += length
			unread.Bytes += int64(float64(sampledBytes) * float64(length) / float64(sampled))
		}
	}
	return unread, nil
}

// UnreadByAny counts the messages of a topic that some group has yet to consume.
// If no group's progress is known, that is all of them.
func (v *View) UnreadByAny(topic string) (count int64, err error) {
	err = v.withTopic(topic, func(in topicReader) (err error) {
		count, err = groups.CountUnread(&in.Tables, in.Index, in.topic, 0)
		return err
	})
	return count, err
}
