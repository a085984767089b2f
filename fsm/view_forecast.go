package fsm

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/cow"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// maxEstimates bounds how often a forecast asks the index for the size of a
// range. With many large topics, one answer is spread over several buckets.
const maxEstimates = 4096

// ForecastQuery asks how many messages fall due in each of some steps.
type ForecastQuery struct {
	Topic   string                  // empty for all
	Include func(topic string) bool // if it is set, only these count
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
		f.cells[i].From = nanos.Time(f.edge(i - 1))
	}
	err := v.withFiles(func(st *store.ReadState) error {
		firstInLevels, err := firstDueInLevels(st)
		if err != nil {
			return err
		}
		orders, err := ordersOf(&st.Tables, q, firstInLevels)
		if err != nil {
			return err
		}
		unfinished, err := f.count(st.Index, orders)
		if err != nil {
			return err
		}
		return f.estimate(st, unfinished)
	})
	return transport.Forecast{Now: q.Now, Overdue: f.cells[0], Buckets: f.cells[1:]}, err
}

// firstDueInLevels returns the earliest due time in any level's queue, or 0.
func firstDueInLevels(s *store.ReadState) (first int64, err error) {
	for level := 1; level <= command.MaxLevels; level++ {
		due, err := messages.NextDueInLevel(s, level)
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
	prefix      store.Key
	first, next store.Key // it has counted from the one, and below the other
	counted     int
}

// ordersOf starts each order near its first message, and so skips the tombstones
// of those that were released.
func ordersOf(s *store.Tables, q ForecastQuery, firstInLevels int64) (orders []*order, err error) {
	selected := s.Topics
	if q.Topic != "" {
		t, err := s.LiveTopic(q.Topic)
		if err != nil {
			return nil, err
		}
		selected = cow.Map[string, *store.Topic]{}
		selected.Set(q.Topic, t)
	}
	for _, t := range selected.All() {
		if s.TopicTallies.Get(t.ID).Pending() == 0 || q.Include != nil && !q.Include(t.Name) {
			continue
		}
		if head := s.TimerHeads.Get(t.ID); head != nil {
			orders = append(orders, &order{prefix: messages.DueOrder(t.ID, messages.StageTimer), first: head, next: head})
		}
		prefix := messages.DueOrder(t.ID, messages.StageLevel)
		if firstInLevels != 0 {
			first := prefix.Int64(firstInLevels).Int64(0)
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
func (f *forecast) count(index store.Reader, orders []*order) (_ []*order, err error) {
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
func (f *forecast) advance(index store.Reader, o *order, limit int) (finished bool, err error) {
	finished = true
	err = store.Scan(index, store.Span{From: o.next, Until: o.prefix.Int64(f.edge(f.Buckets))}, func(k store.Key, _ []byte) (bool, error) {
		due := messages.DueOf(k)
		if oldest := &f.cells[0].From; due < f.edge(0) && (oldest.IsZero() || due < oldest.UnixNano()) {
			*oldest = nanos.Time(due)
		}
		if limit <= 0 {
			finished = false
			o.next = k.Grown(0)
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
func (f *forecast) estimate(st *store.ReadState, orders []*order) (err error) {
	// The index answers in whole blocks, so only a difference of two sizes is fair.
	sizeUntil := func(o *order, end store.Key) float64 {
		size, failure := st.DiskUsage(store.Span{From: o.prefix, Until: end})
		err = cmp.Or(err, failure)
		return float64(size)
	}
	var counted, countedBytes float64
	cellBytes := make([]float64, len(f.cells))
	stride := 1 + len(orders)*len(f.cells)/maxEstimates
	for _, o := range orders {
		size := sizeUntil(o, o.next)
		counted, countedBytes = counted+float64(o.counted), countedBytes+size-sizeUntil(o, o.first)
		for from, until := f.cellOf(messages.DueOf(o.next)), 0; from < len(f.cells); from = until {
			until = min(from+stride, len(f.cells))
			if from == 0 {
				until = 1 // what is overdue must not be spread over the future
			}
			before := size
			size = sizeUntil(o, o.prefix.Int64(f.edge(until-1)))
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

// maxCountedOverdue is how many overdue messages are counted one by one.
const maxCountedOverdue = 500_000

// Overdue counts the pending messages that were due before now.
func (v *View) Overdue(now time.Time) (transport.Bucket, error) {
	forecast, err := v.Forecast(ForecastQuery{Now: now, Step: time.Second, MaxCounted: maxCountedOverdue})
	return forecast.Overdue, err
}
