package groups

import (
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// An offset says that a group has passed a message, but not how. So a group has a history
// in each topic: which offsets it may have read under which filter, and which a reset took
// it past. Only a change of filter or a reset writes it, so consuming costs nothing for it.

// history is one group's in one topic.
type history struct {
	// The Type and From of the subscriber with which the group began.
	startType, startFrom string

	spans   []span  // the oldest first
	reached offsets // the farthest that the group had come before a reset took it back
}

// span is a range of offsets in each queue.
type span struct {
	kind   spanKind
	filter Filter // of the two kinds that have one

	from, until offsets // a spanInUse has no end yet
}

type spanKind int

// The kinds of span. Their numbers are stored.
const (
	spanInUse    spanKind = iota // a consumer has the filter, or the last one had
	spanReplaced                 // none has it any more
	spanSkipped
	spanUnknown
)

// Filter is what a subscription selects by.
type Filter struct{ Kind, Expression string }

func filterOf(s command.Subscription) Filter { return Filter{s.FilterKind, s.Filter} }

// offsets has one for each queue, and 0 for those beyond its length.
type offsets []int64

func (o offsets) at(queue int) int64 {
	if queue >= len(o) {
		return 0
	}
	return o[queue]
}

func (o *offsets) set(queue int, offset int64) {
	*o = append(*o, make(offsets, max(queue+1-len(*o), 0))...)
	(*o)[queue] = offset
}

func (s *span) covers(queue int, offset int64) bool {
	return s.from.at(queue) <= offset && (s.kind == spanInUse || offset < s.until.at(queue))
}

func (h *history) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &h.startType)
		codec.TextField(f, 2, &h.startFrom)
		codec.IntsField(f, 3, &h.reached)
		codec.MessagesField(f, 4, &h.spans, func(f *codec.Fields, s *span) {
			codec.IntField(f, 1, &s.kind)
			codec.TextField(f, 2, &s.filter.Kind)
			codec.TextField(f, 3, &s.filter.Expression)
			codec.IntsField(f, 4, &s.from)
			codec.IntsField(f, 5, &s.until)
		})
	})
}

func historyKey(group, topic string) store.Key {
	return store.GroupKey(store.SpaceHistory, group).Text(topic)
}

// readHistory makes up for one that is not stored. Version 1 has left the last
// filter, and a note of the queues that were ever reset.
func readHistory(s *store.Tables, index store.Reader, group, topic string) (h history, _ error) {
	if found, err := store.Get(index, historyKey(group, topic), h.Code); found || err != nil {
		return h, err
	}
	var last command.Join
	if found, err := store.Get(index, subscriptionKey(group, topic), last.Code); err != nil {
		return h, err
	} else if found {
		h.startType, h.startFrom = last.Member.Type, last.Member.From
		h.spans = []span{{kind: spanInUse, filter: filterOf(last.Member.Subscriptions[0])}}
	}
	unknown := span{kind: spanUnknown}
	for queue, ref := range queuesOf(s, topic) {
		_, wasReset, err := RewoundTo(index, group, ref)
		if err == nil && wasReset {
			var place int64
			place, err = placeOf(s, index, group, ref)
			unknown.until.set(queue, place)
		}
		if err != nil {
			return h, err
		}
	}
	if unknown.until != nil {
		h.spans = append(h.spans, unknown)
	}
	return h, nil
}

// queuesOf returns none for a topic that does not exist yet.
func queuesOf(s *store.Tables, topic string) (refs []store.QueueRef) {
	if t := s.Topics.Get(topic); t != nil {
		for id := range t.UsedQueues {
			refs = append(refs, store.QueueRef{Topic: t.ID, ID: id})
		}
	}
	return refs
}

// placeOf returns the offset from which a consumer that starts now would filter.
func placeOf(s *store.Tables, index store.Reader, group string, ref store.QueueRef) (offset int64, err error) {
	if cursor, receives := s.Cursors.Lookup(store.GroupQueue{Group: group, QueueRef: ref}); receives {
		return cursor.Next, nil
	}
	_, err = store.Get(index, offsetKey(group, ref), codec.IntValue(&offset))
	return offset, err
}

// Passage is what is known of how a group has passed a message, or will.
type Passage struct {
	Filters []Filter // it was one of these; none if the group had not subscribed
	InUse   []Filter // those that the group has now

	Skipped bool // a reset took the group past it
	Unknown bool // the rest may be wrong

	// Starter has the Type and From of the subscriber with which the group began.
	Starter command.Member
}

// PassageOf looks an offset up in a group's history.
func PassageOf(s *store.ReadState, group, topic string, ref store.QueueRef, offset int64) (Passage, error) {
	h, err := readHistory(&s.Tables, s.Index, group, topic)
	if err != nil {
		return Passage{}, err
	}
	place, err := placeOf(&s.Tables, s.Index, group, ref)
	p := Passage{Starter: command.Member{Type: h.startType, From: h.startFrom}}
	for _, span := range h.spans {
		if span.kind == spanInUse {
			p.InUse = append(p.InUse, span.filter)
		}
		isAhead := span.kind == spanInUse && offset >= place // a commit may have taken the group back
		switch {
		case !span.covers(int(ref.ID), offset) && !isAhead:
		case span.kind == spanSkipped:
			p.Skipped = true
		case span.kind == spanUnknown:
			p.Unknown = true
		case !slices.Contains(p.Filters, span.filter):
			p.Filters = append(p.Filters, span.filter)
		}
	}
	return p, err
}
