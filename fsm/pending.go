package fsm

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// maxPageBytes ends a page early: describing a message reads its whole record.
const maxPageBytes = 16 << 20

// Cursor is a place in the order of pending messages. The zero value is the start.
type Cursor struct {
	Due, ID int64
}

func (c Cursor) compare(other Cursor) int {
	return cmp.Or(cmp.Compare(c.Due, other.Due), cmp.Compare(c.ID, other.ID))
}

// PendingQuery asks for a topic's pending messages.
type PendingQuery struct {
	Topic       string
	Selector          // may be empty
	FromMillis  int64 // due at or after this Unix time
	UntilMillis int64 // and before this one, unless it is 0
	From        Cursor
}

func (q PendingQuery) limits() (from, until Cursor) {
	nanos := func(millis int64) int64 {
		return min(max(millis, 0), math.MaxInt64/int64(time.Millisecond)) * int64(time.Millisecond)
	}
	from, until = Cursor{Due: nanos(q.FromMillis)}, Cursor{Due: nanos(cmp.Or(q.UntilMillis, math.MaxInt64))}
	if q.From.compare(from) > 0 && q.From.ID >= 0 {
		from = q.From
	}
	return from, until
}

// topicReader reads one topic's part of the index.
type topicReader struct {
	*readState
	topic *topic
}

// withTopic is withFiles for a read of one topic.
func (v *View) withTopic(name string, use func(topicReader) error) error {
	return v.withFiles(func(st *readState) error {
		t, err := st.liveTopic(name)
		if err != nil {
			return err
		}
		return use(topicReader{st, t})
	})
}

// visit passes each the places of matching messages, in no order. Without a
// selector it reads only the range of due times, and at most limit per stage.
func (in topicReader) visit(q PendingQuery, limit int, each func(at Cursor, pending bool)) (err error) {
	from, until := q.limits()
	if q.Selector != (Selector{}) {
		return q.visit(in.index, in.topic.id, func(d delayed) bool {
			if at := (Cursor{d.due, d.id}); at.compare(from) >= 0 && at.compare(until) < 0 {
				each(at, d.pending())
			}
			return true
		})
	}
	for _, stage := range pendingStages {
		order, left := dueOrder(in.topic.id, stage), limit
		within := span{from: order.int64(from.Due).int64(from.ID), until: order.int64(until.Due)}
		err = errors.Join(err, scan(in.index, within, func(k key, _ []byte) (bool, error) {
			each(Cursor{dueOf(k), idOf(k)}, true)
			left--
			return left > 0, nil
		}))
	}
	return err
}

// CountPending returns exactly how many pending messages match.
func (v *View) CountPending(q PendingQuery) (count int64, err error) {
	err = v.withTopic(q.Topic, func(in topicReader) error {
		return in.visit(q, math.MaxInt, func(_ Cursor, pending bool) {
			if pending {
				count++
			}
		})
	})
	return count, err
}

// first returns the places of the first n matching messages, in order.
func (in topicReader) first(q PendingQuery, n int) (places []Cursor, err error) {
	keepFirst := func() {
		slices.SortFunc(places, Cursor.compare)
		places = places[:min(len(places), n)]
	}
	err = in.visit(q, n, func(at Cursor, _ bool) {
		if places = append(places, at); len(places) > 4*n {
			keepFirst()
		}
	})
	keepFirst()
	return places, err
}

// ListPending returns up to limit matching messages in order of due time, and
// where the next page starts: nil after the last. A selector's ID also lists
// messages that have ended.
func (v *View) ListPending(q PendingQuery, limit int) (page []transport.PendingMessage, next *Cursor, err error) {
	err = v.withTopic(q.Topic, func(in topicReader) error {
		places, err := in.first(q, limit+1)
		if err != nil {
			return err
		}
		quota := Quota{Messages: limit, Bytes: maxPageBytes}
		for _, at := range places {
			d, err := listedDelayed(in.index, at.ID)
			if err != nil {
				return err
			} else if !quota.spend(d.at.Size) {
				next = &at
				return nil
			}
			m, err := in.describe(&d)
			if err != nil {
				return err
			}
			page = append(page, m)
		}
		return nil
	})
	return page, next, err
}

func (s *readState) describe(d *delayed) (transport.PendingMessage, error) {
	m := transport.PendingMessage{OffsetID: record.MessageID(d.host, d.id), State: d.state(), Due: fromNanos(d.due), Level: d.level}
	if !d.pending() {
		return m, nil
	}
	r, err := s.readRecord(d.at)
	m.ID, m.Tag = r.Properties.Get(record.PropertyUniqueKey), r.Properties.Get(record.PropertyTags)
	m.Queue, m.Keys, m.BodyBytes = realQueue(&r), slices.Collect(r.Properties.Keys()), len(r.Body)
	return m, err
}
