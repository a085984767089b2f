package fsm

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// maxPageBytes ends a page early: describing a message reads its whole record.
const maxPageBytes = 16 << 20

// maxExamined ends a page early too, if its messages have to be read to be matched.
const maxExamined = 20_000

// Cursor is a place in the order of pending messages. The zero value is the start.
type Cursor struct {
	Due, ID int64
}

func (c Cursor) compare(other Cursor) int {
	return cmp.Or(cmp.Compare(c.Due, other.Due), cmp.Compare(c.ID, other.ID))
}

// PendingQuery asks for a topic's pending messages.
type PendingQuery struct {
	Topic            string
	command.Selector        // may be empty
	KeyPrefix, Tag   string // each may be empty; [View.CountPending] cannot go by them
	FromMillis       int64  // due at or after this Unix time
	UntilMillis      int64  // and before this one, unless it is 0
	From             Cursor
}

func (q PendingQuery) limits() (from, until Cursor) {
	from.Due, until.Due = command.Filter{FromMillis: q.FromMillis, UntilMillis: q.UntilMillis}.DueRange()
	if q.From.compare(from) > 0 && q.From.ID >= 0 {
		from = q.From
	}
	return from, until
}

// topicReader reads one topic's part of the index.
type topicReader struct {
	*store.ReadState
	topic *store.Topic
}

// withTopic is withFiles for a read of one topic.
func (v *View) withTopic(name string, use func(topicReader) error) error {
	return v.withFiles(func(st *store.ReadState) error {
		t, err := st.LiveTopic(name)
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
	if q.Selector != (command.Selector{}) {
		return messages.VisitSelected(q.Selector, in.Index, in.topic.ID, func(d messages.Delayed) bool {
			if at := (Cursor{d.Due, d.ID}); at.compare(from) >= 0 && at.compare(until) < 0 {
				each(at, d.Pending())
			}
			return true
		})
	}
	for _, stage := range messages.PendingStages {
		order, left := messages.DueOrder(in.topic.ID, stage), limit
		within := store.Span{From: order.Int64(from.Due).Int64(from.ID), Until: order.Int64(until.Due)}
		err = errors.Join(err, store.Scan(in.Index, within, func(k store.Key, _ []byte) (bool, error) {
			each(Cursor{messages.DueOf(k), messages.IDOf(k)}, true)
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
		places = append(places, at)
		if len(places) > 4*n {
			keepFirst()
		}
	})
	keepFirst()
	return places, err
}

// ListPending returns up to limit matching messages in order of due time, and
// where the next page starts: nil after the last. A selector's ID also lists
// messages that have ended. With a key prefix or a tag, any page may be empty.
func (v *View) ListPending(q PendingQuery, limit int) (page []transport.PendingMessage, next *Cursor, err error) {
	next, err = v.scanPending(q, limit, func(m transport.PendingMessage) { page = append(page, m) })
	return page, next, err
}

// CountPendingPage is [View.ListPending] for a count, with pages as large as they may be.
func (v *View) CountPendingPage(q PendingQuery) (count int64, next *Cursor, err error) {
	next, err = v.scanPending(q, maxExamined, func(transport.PendingMessage) { count++ })
	return count, next, err
}

func (v *View) scanPending(q PendingQuery, limit int, each func(transport.PendingMessage)) (next *Cursor, err error) {
	filter, quota := command.Filter{KeyPrefix: q.KeyPrefix, Tag: q.Tag}, command.Quota{Messages: limit, Bytes: maxPageBytes}
	if filter != (command.Filter{}) {
		quota.Messages = maxExamined
	}
	err = v.withTopic(q.Topic, func(in topicReader) error {
		places, err := in.first(q, quota.Messages+1)
		if err != nil {
			return err
		}
		for _, at := range places {
			d, err := messages.ListedDelayed(in.Index, at.ID)
			if err != nil {
				return err
			} else if limit == 0 || !quota.Spend(d.At.Size) {
				next = &at
				return nil
			}
			m, properties, err := in.describePending(&d)
			if err != nil {
				return err
			}
			if filter.Matches(properties) {
				each(m)
				limit--
			}
		}
		return nil
	})
	return next, err
}

func (in topicReader) describePending(d *messages.Delayed) (transport.PendingMessage, record.Properties, error) {
	m := transport.PendingMessage{Topic: in.topic.Name, OffsetID: record.MessageID(d.Host, d.ID), State: d.State(), Due: nanos.Time(d.Due), Level: d.Level}
	if !d.Pending() {
		return m, "", nil
	}
	r, err := in.ReadRecord(d.At)
	m.ID, m.Tag = r.Properties.Get(record.PropertyUniqueKey), r.Properties.Get(record.PropertyTags)
	m.Queue, m.Keys, m.BodyBytes = messages.RealQueue(&r), slices.Collect(r.Properties.Keys()), len(r.Body)
	return m, r.Properties, err
}
