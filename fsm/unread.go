package fsm

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// The bytes of a long backlog are estimated from so many stretches of each queue.
const (
	unreadSamples      = 8
	unreadSampleLength = maxRun
)

// Unread is what retention keeps of one topic for one group.
type Unread struct {
	Group, Topic string
	DeadLetters  bool // they wait for an operator; the count includes those that were sent again
	Messages     int64
	Bytes        int64
	Oldest       time.Time // when the first of them was stored
}

// Unread returns what each group has yet to consume of a topic, if anything.
func (v *View) Unread(topic string) (all []Unread, err error) {
	err = v.withFiles(func(st *readState) error {
		t, err := st.liveTopic(topic)
		if err != nil || t.id == scheduleTopicID {
			return err
		}
		queues := make(map[queueRef]Bounds)
		for _, ref := range st.queuesOf(t) {
			queues[ref] = st.bounds.Get(ref).Bounds
		}
		var r readers
		if len(queues) > 0 {
			r, err = st.readersOf(st.index, t)
		}
		owner, isLetter := t.letterOwner()

		for _, g := range r.groups {
			unread, failure := measureUnread(st.index, g, queues)
			all, err = append(all, unread), errors.Join(err, failure)
		}
		if isLetter {
			letters, failure := measureUnread(st.index, &groupReader{name: owner}, queues)
			letters.DeadLetters = true
			letters.Bytes -= t.options.gaps * (letters.Bytes / max(letters.Messages, 1))
			letters.Messages -= t.options.gaps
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

func measureUnread(index pebble.Reader, g *groupReader, queues map[queueRef]Bounds) (Unread, error) {
	unread := Unread{Group: g.name}
	for ref, queue := range queues {
		from, err := g.firstUnread(index, ref, queue)
		if err != nil {
			return unread, err
		}
		length := queue.Max - from
		var sampled, sampledBytes int64
		for step := max(length/unreadSamples, unreadSampleLength); from < queue.Max; from += step {
			left := unreadSampleLength
			err := scanSlots(index, ref, from, min(from+step, queue.Max), func(_ int64, s slot) (bool, error) {
				if stored := fromNanos(s.time); !stored.After(cmp.Or(unread.Oldest, stored)) {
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

func (g *groupReader) firstUnread(index pebble.Reader, ref queueRef, queue Bounds) (int64, error) {
	if next, committed := g.offsets[ref.id]; committed {
		return min(max(next, queue.Min), queue.Max), nil
	}
	return searchSlots(index, ref, queue, func(s slot) bool { return g.waitsFor(ref.id, s) })
}

// unreadFrom counts the messages in a topic's queues, from one id up, that some group
// has yet to consume. If no group's progress is known, that is all of them.
func (b *batch) unreadFrom(t *topic, firstQueue int32) (count int64) {
	r, err := b.readersOf(b.writes, t)
	b.ok(err)
	if len(r.groups) == 0 {
		r.groups = []*groupReader{{}}
	}
	for _, ref := range b.queuesOf(t) {
		if ref.id < firstQueue {
			continue
		}
		b.slots(ref) // writes those of this entry
		queue := b.bounds.Get(ref).Bounds
		from := queue.Max
		for _, g := range r.groups {
			first, err := g.firstUnread(b.writes, ref, queue)
			b.ok(err)
			from = min(from, first)
		}
		count += queue.Max - from
	}
	return count
}
