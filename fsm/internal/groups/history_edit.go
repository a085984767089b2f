package groups

import (
	"bytes"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// maxEndedSpans bounds a history. Past it, the oldest spans become one that is unknown.
const maxEndedSpans = 16

// historyEdit is a history while a command changes it.
type historyEdit struct {
	history
	batch        *store.Batch
	group, topic string
	queues       []store.QueueRef
}

// editHistory must come before the command changes the group's subscription or resets it.
func editHistory(b *store.Batch, group, topic string, change func(*historyEdit)) {
	if b.Version < command.Version2 {
		return
	}
	h, err := readHistory(&b.Tables, b.Writes, group, topic)
	if !b.OK(err) {
		return
	}
	edit := &historyEdit{h, b, group, topic, queuesOf(&b.Tables, topic)}
	before := codec.Append(nil, edit.Code)
	change(edit)
	edit.trim()
	if k := historyKey(group, topic); !bytes.Equal(before, codec.Append(nil, edit.Code)) || !b.Get(k, new(history).Code) {
		b.Put(k, edit.Code)
	}
}

// noteStarter counts only until the group has its first offset in the topic.
func (e *historyEdit) noteStarter(m command.Member) {
	t := e.batch.Topics.Get(e.topic)
	if t == nil || !e.batch.Get(store.GroupKey(store.SpaceGroupTopic, e.group).Uint32(uint32(t.ID)), codec.Nothing) {
		e.startType, e.startFrom = m.Type, m.From
	}
}

func (e *historyEdit) places() (places offsets) {
	for _, ref := range e.queues {
		place, err := placeOf(&e.batch.Tables, e.batch.Writes, e.group, ref)
		e.batch.OK(err)
		places = append(places, place)
	}
	return places
}

func (e *historyEdit) ends() (ends offsets) {
	for _, ref := range e.queues {
		ends = append(ends, e.batch.Bounds.Get(ref).Max)
	}
	return ends
}

// use notes that the group has some filters from its place on.
func (e *historyEdit) use(filters ...Filter) {
	for _, f := range filters {
		if !slices.ContainsFunc(e.spans, func(s span) bool { return s.kind == spanInUse && s.filter == f }) {
			e.spans = append(e.spans, span{kind: spanInUse, filter: f, from: e.places()})
		}
	}
}

// replaceAllBut ends the other filters, at the offsets that until returns.
func (e *historyEdit) replaceAllBut(kept []Filter, until func(Filter) offsets) {
	for i := range e.spans {
		if s := &e.spans[i]; s.kind == spanInUse && !slices.Contains(kept, s.filter) {
			s.kind, s.until = spanReplaced, until(s.filter)
		}
	}
}

// followMembers makes the filters in use those of the members, if any pull the topic.
//
// What a member that has left did not commit is read again. But one that has changed
// its filter while running, as replaced has, may have pulled anything under the old
// one. So may any member of a broadcast.
func (e *historyEdit) followMembers(replaced command.Member) {
	members := e.batch.Members.Get(e.group)
	filters := filtersOf(e.topic, members...)
	if t := e.batch.Topics.Get(e.topic); len(filters) == 0 || t != nil && e.batch.Receives(e.group, t.ID) {
		return
	}
	e.replaceAllBut(filters, func(old Filter) offsets {
		if members[0].Model == transport.ModelBroadcasting || slices.Contains(filtersOf(e.topic, replaced), old) {
			return e.ends()
		}
		return e.places()
	})
	e.use(filters...)
}

func filtersOf(topic string, members ...command.Member) (filters []Filter) {
	for _, m := range members {
		for _, s := range m.Subscriptions {
			if s.Topic == topic && !slices.Contains(filters, filterOf(s)) {
				filters = append(filters, filterOf(s))
			}
		}
	}
	return filters
}

// reset notes a reset that is about to be made.
func (e *historyEdit) reset(refs []store.QueueRef, targets []command.QueueOffset) {
	skipped, unknown := span{kind: spanSkipped}, span{kind: spanUnknown}
	for i, ref := range refs {
		queue, to := int(ref.ID), targets[i].Offset
		var from int64
		e.batch.Get(offsetKey(e.group, ref), codec.IntValue(&from))
		cursor := e.batch.Cursors.Get(store.GroupQueue{Group: e.group, QueueRef: ref})

		// What it had passed before, or has acknowledged out of order, may have been consumed.
		doubtFrom, reached := from, max(e.reached.at(queue), from)
		if cursor.Open < cursor.Next-cursor.First {
			if reached == from {
				doubtFrom++ // that one is open
			}
			reached = max(reached, cursor.Next)
		}
		e.reached.set(queue, reached)
		e.forgetFrom(queue, to)
		skipped.from.set(queue, from)
		skipped.until.set(queue, to)
		unknown.from.set(queue, doubtFrom)
		unknown.until.set(queue, min(reached, to))
	}
	e.spans = append(e.spans, skipped, unknown)
}

// forgetFrom is for a queue that will be read from an offset on, under the filters in use.
func (e *historyEdit) forgetFrom(queue int, offset int64) {
	for i := range e.spans {
		if s := &e.spans[i]; s.kind == spanInUse {
			s.from.set(queue, min(s.from.at(queue), offset))
		} else {
			s.until.set(queue, min(s.until.at(queue), offset))
		}
	}
}

// trim removes the spans that cover no stored message, and keeps to maxEndedSpans.
func (e *historyEdit) trim() {
	var inUse, ended []span
	for _, s := range e.spans {
		holds := func(ref store.QueueRef) bool {
			return max(s.from.at(int(ref.ID)), e.batch.Bounds.Get(ref).Min) < s.until.at(int(ref.ID))
		}
		if s.kind == spanInUse {
			inUse = append(inUse, s)
		} else if slices.ContainsFunc(e.queues, holds) {
			ended = append(ended, s)
		}
	}
	if excess := len(ended) - maxEndedSpans; excess > 0 {
		unknown := span{kind: spanUnknown}
		for _, s := range ended[:excess+1] {
			for queue, until := range s.until {
				unknown.until.set(queue, max(unknown.until.at(queue), until))
			}
		}
		ended = slices.Replace(ended, 0, excess+1, unknown)
	}
	e.spans = slices.Concat(ended, inUse)
}
