package fsm

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// A search goes back through the commit log. Each message has a place in it: the position
// under which the index lists it for the word. A release gives it a later one, which the
// search may have passed. So one that is released after the first page keeps its old place.

// maxTraceBytes ends a page early: describing a message reads its whole record.
const maxTraceBytes = 16 * record.MaxBodyBytes

// arrivalsQuota bounds what a page reads of the messages that have entered a queue since the first.
var arrivalsQuota = command.Quota{Messages: 20_000, Bytes: maxTraceBytes}

// SearchCursor is where a search goes on. The zero value is the start.
type SearchCursor struct {
	Horizon int64 // the log's end at the first page
	Before  int64 // the place of the last message so far
}

// Search returns a page of the messages that have a word as their unique key or a business
// key, or as the message id of their parked record. The page has the newest first, and next
// is nil after the last. It passes over topics that do not exist.
func (v *View) Search(topics []string, word string, from SearchCursor, limit int) (page []Trace, next *SearchCursor, err error) {
	err = v.withFiles(func(st *store.ReadState) (err error) {
		if from == (SearchCursor{}) {
			from = SearchCursor{st.LogEnd, st.LogEnd}
		}
		s := search{word: word, from: from, limit: limit + 1, arrivals: arrivalsQuota}
		for _, name := range topics {
			if t, missing := st.LiveTopic(name); missing == nil && err == nil {
				err = s.addTopic(topicReader{st, t})
			}
		}
		if err == nil {
			page, next, err = s.page(limit)
		}
		return err
	})
	return page, next, err
}

// Traces returns the first page of a [View.Search] in one topic.
func (v *View) Traces(topic, word string, limit int) ([]Trace, error) {
	page, _, err := v.Search([]string{topic}, word, SearchCursor{}, limit)
	return page, err
}

// search finds its hits in the index alone, and then reads only those of the page.
type search struct {
	word     string
	from     SearchCursor
	limit    int
	arrivals command.Quota
	hits     []hit // the latest first
}

type hit struct {
	in    topicReader
	place int64
	at    commitlog.Location
	read  func() (Trace, error)
}

func (s *search) add(h hit) {
	i, known := slices.BinarySearchFunc(s.hits, h.place, func(h hit, place int64) int { return cmp.Compare(place, h.place) })
	if !known && h.place < s.from.Before {
		s.hits = slices.Insert(s.hits, i, h)
		s.hits = s.hits[:min(len(s.hits), s.limit)]
	}
}

// wants reports whether a hit at a place, or any before it, could still be on the page.
func (s *search) wants(place int64) bool {
	return len(s.hits) < s.limit || place > s.hits[len(s.hits)-1].place
}

func (s *search) addTopic(in topicReader) error {
	parked, isParked, parkedErr := messages.ParkedAs(in.Index, in.topic.ID, s.word)
	if isParked {
		s.addDelayed(in, parked)
	}
	// Of the cancelled messages with a key, version 1 has listed only this one.
	last, hasEnded, lastErr := messages.LastEnded(in.Index, in.topic.ID, s.word)
	if hasEnded && last.Stage == messages.StageCancelled {
		s.addDelayed(in, last)
	}
	return errors.Join(parkedErr, lastErr, s.addEnqueued(in), s.addDropped(in),
		s.addListed(in, store.SpacePendingKey), s.addListed(in, store.SpaceCancelled), s.addListed(in, store.SpaceUnique))
}

func (s *search) addDelayed(in topicReader, d messages.Delayed) {
	s.add(hit{in, d.ID, d.At, func() (Trace, error) { return in.delayedTrace(&d) }})
}

// scanBack visits the keys of a space that have the word and end in a place, while they are wanted.
func (s *search) scanBack(in topicReader, space byte, visit func(place int64, value []byte) error) error {
	prefix := store.WordKey(space, in.topic.ID, s.word)
	return store.Scan(in.Index, store.Span{From: prefix, Until: prefix.Int64(s.from.Before), Backward: true}, func(k store.Key, value []byte) (bool, error) {
		if !s.wants(messages.IDOf(k)) {
			return false, nil
		}
		return true, visit(messages.IDOf(k), value)
	})
}

func (s *search) addListed(in topicReader, space byte) error {
	return s.scanBack(in, space, func(id int64, _ []byte) error {
		d, err := messages.ListedDelayed(in.Index, id)
		s.addDelayed(in, d)
		return err
	})
}

func (s *search) addDropped(in topicReader) error {
	return s.scanBack(in, store.SpaceDropped, func(place int64, value []byte) error {
		var at commitlog.Location
		err := codec.Decode(value, store.LocationValue(&at))
		s.add(hit{in, place, at, func() (Trace, error) { return in.droppedTrace(at) }})
		return err
	})
}

// addEnqueued starts at the newest on every page, since these keys go by time first.
func (s *search) addEnqueued(in topicReader) error {
	newest := store.Prefixed(store.WordKey(store.SpaceKey, in.topic.ID, s.word))
	newest.Backward = true
	return store.Scan(in.Index, newest, func(k store.Key, value []byte) (bool, error) {
		var at commitlog.Location
		if err := codec.Decode(value, store.LocationValue(&at)); err != nil {
			return false, err
		}
		position := messages.IDOf(k)
		h := hit{in, position, at, func() (Trace, error) { return in.enqueuedTrace(position) }}
		if position >= s.from.Horizon && s.arrivals.Spend(at.Size) {
			if t, err := h.read(); err == nil {
				h.place = t.ID
			} else if !errors.Is(err, command.ErrNotFound) {
				return false, err
			}
		}
		s.add(h)
		return s.wants(position), nil
	})
}

func (s *search) page(limit int) (page []Trace, next *SearchCursor, _ error) {
	quota := command.Quota{Messages: limit, Bytes: maxTraceBytes}
	for i, h := range s.hits {
		if !quota.Spend(h.at.Size) {
			next = &SearchCursor{s.from.Horizon, s.hits[i-1].place}
			break
		}
		t, err := h.read()
		if errors.Is(err, command.ErrNotFound) {
			continue
		} else if err = cmp.Or(err, h.in.addParkedDetails(&t)); err != nil {
			return nil, nil, err
		}
		t.Topic = h.in.topic.Name
		page = append(page, t)
	}
	slices.SortFunc(page, func(a, b Trace) int { return cmp.Compare(b.ID, a.ID) })
	// A unique key may be a business key too, and then gives its message two places.
	return slices.CompactFunc(page, func(a, b Trace) bool { return a.ID == b.ID }), next, nil
}
