package fsm

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/cow"
	"github.com/tminusmq/tminus/transport"
)

// maxEstimates bounds how often a forecast asks the index for the size of a
// range. With many large topics, one answer is spread over several buckets.
const maxEstimates = 4096

// ForecastQuery asks how many messages fall due in each of some steps.
type ForecastQuery struct {
	Topic   string // empty for all
	Now     time.Time
	Step    time.Duration
	Buckets int

	// MaxCounted is how many messages may be counted one by one.
	MaxCounted int
}

// Forecast counts the messages that wait for a time. It reads no record, and of
// the index at most q.MaxCounted keys. It estimates the rest from the room that
// they take in the index's files, which the latest arrivals have yet to reach.
func (v *View) Forecast(q ForecastQuery) (transport.Forecast, error) {
	f := &forecast{ForecastQuery: q, cells: make([]transport.Bucket, 1+q.Buckets)}
	for i := 1; i <= q.Buckets; i++ {
		f.cells[i].From = fromNanos(f.edge(i - 1))
	}
	err := v.withFiles(func(st *readState) error {
		firstInLevels, err := st.firstDueInLevels()
		if err != nil {
			return err
		}
		orders, err := st.ordersOf(q.Topic, firstInLevels)
		if err != nil {
			return err
		}
		unfinished, err := f.count(st.index, orders)
		if err != nil {
			return err
		}
		return f.estimate(st, unfinished)
	})
	return transport.Forecast{Now: q.Now, Overdue: f.cells[0], Buckets: f.cells[1:]}, err
}

// firstDueInLevels returns the earliest due time in any level's queue, or 0.
func (s *readState) firstDueInLevels() (first int64, err error) {
	for level := 1; level <= MaxLevels; level++ {
		due, err := s.nextDueInLevel(level)
		if err != nil {
			return 0, err
		}
		if due != 0 {
			first = min(cmp.Or(first, due), due)
		}
	}
	return first, nil
}

// order is a forecast's progress through one topic's messages of one stage.
type order struct {
	prefix      key
	first, next key // it has counted from the one, and below the other
	counted     int
}

// ordersOf starts each order near its first message, and so skips the tombstones
// of those that were released.
func (s *tables) ordersOf(name string, firstInLevels int64) (orders []*order, err error) {
	topics := s.topics
	if name != "" {
		t, err := s.liveTopic(name)
		if err != nil {
			return nil, err
		}
		topics = cow.Map[string, *topic]{}
		topics.Set(name, t)
	}
	for _, t := range topics.All() {
		if head := s.timerHeads.Get(t.id); head != nil {
			orders = append(orders, &order{prefix: dueOrder(t.id, stageTimer), first: head, next: head})
		}
		prefix := dueOrder(t.id, stageLevel)
		if firstInLevels != 0 {
			first := prefix.int64(firstInLevels).int64(0)
			orders = append(orders, &order{prefix: prefix, first: first, next: first})
		}
	}
	return orders, nil
}

// forecast is a [ForecastQuery] while it is being answered.
type forecast struct {
	ForecastQuery
	cells []transport.Bucket // what is overdue, and then the buckets
}

// edge returns the time at which a cell ends.
func (f *forecast) edge(cell int) int64 { return f.Now.UnixNano() + int64(cell)*int64(f.Step) }

func (f *forecast) cellOf(due int64) int {
	if due < f.edge(0) {
		return 0
	}
	return 1 + int((due-f.edge(0))/int64(f.Step))
}

// count shares MaxCounted among the orders, and returns those that it has not
// finished. What a short one leaves goes to the others, in the next round.
func (f *forecast) count(index pebble.Reader, orders []*order) (_ []*order, err error) {
	for left := f.MaxCounted; left > 0 && len(orders) > 0 && err == nil; {
		share := max(left/len(orders), 1)
		orders = slices.DeleteFunc(orders, func(o *order) (finished bool) {
			before := o.counted
			finished, failure := f.advance(index, o, min(share, left))
			left, err = left-(o.counted-before), cmp.Or(err, failure)
			return finished
		})
	}
	return orders, err
}

// advance counts up to limit more messages, and reports whether that was all.
func (f *forecast) advance(index pebble.Reader, o *order, limit int) (finished bool, err error) {
	finished = true
	err = scan(index, span{from: o.next, until: o.prefix.int64(f.edge(f.Buckets))}, func(k key, _ []byte) (bool, error) {
		due := dueOf(k)
		if oldest := &f.cells[0].From; due < f.edge(0) && (oldest.IsZero() || due < oldest.UnixNano()) {
			*oldest = fromNanos(due)
		}
		if finished = limit > 0; !finished {
			o.next = k.grown(0)
			return false, nil
		}
		f.cells[f.cellOf(due)].Count++
		o.counted, limit = o.counted+1, limit-1
		return true, nil
	})
	return finished, err
}

// estimate adds the rest of unfinished orders. What was counted of them says how
// many messages go to a byte.
func (f *forecast) estimate(st *readState, orders []*order) (err error) {
	// The index answers in whole blocks, so only a difference of two sizes is fair.
	sizeUntil := func(o *order, end key) float64 {
		size, failure := st.diskUsage(span{from: o.prefix, until: end})
		err = cmp.Or(err, failure)
		return float64(size)
	}
	var counted, countedBytes float64
	cellBytes := make([]float64, len(f.cells))
	stride := 1 + len(orders)*len(f.cells)/maxEstimates
	for _, o := range orders {
		size := sizeUntil(o, o.next)
		counted, countedBytes = counted+float64(o.counted), countedBytes+size-sizeUntil(o, o.first)
		for from, until := f.cellOf(dueOf(o.next)), 0; from < len(f.cells); from = until {
			until = min(from+stride, len(f.cells))
			if from == 0 {
				until = 1 // what is overdue must not be spread over the future
			}
			before := size
			size = sizeUntil(o, o.prefix.int64(f.edge(until-1)))
			for cell := from; cell < until; cell++ {
				cellBytes[cell] += max(size-before, 0) / float64(until-from) // a compaction may have shrunk it
				f.cells[cell].Estimated = true
			}
		}
	}
	for cell, bytes := range cellBytes {
		if countedBytes > 0 {
			f.cells[cell].Count += int64(math.Round(bytes * counted / countedBytes))
		}
	}
	return err
}
