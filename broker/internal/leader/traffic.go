package leader

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
)

// countOut counts the records of a pull's reply. Each begins with its size.
func (l *Leader) countOut(records []byte) {
	count := 0
	for ; len(records) > 0; count++ {
		records = records[binary.BigEndian.Uint32(records):]
	}
	if count > 0 {
		l.uncountedOut.Add(int64(count))
		l.meter.Pulled(count)
	}
}

// CountTraffic puts the messages that have gone out into the log, and begins a
// new day when this node's zone has. An idle cluster writes one entry a day.
func (l *Leader) CountTraffic() error {
	count := &command.CountTraffic{Day: command.DayOf(l.cluster.Now().Local()), Out: l.uncountedOut.Swap(0)}
	if count.Out == 0 && count.Day == l.countedDay {
		return nil
	}
	l.countedDay = count.Day
	_, err := l.term.Apply(count)
	return err
}

// history is the last samples of a count that only grows.
type history []sample

type sample struct {
	at    time.Time
	count int64
}

// with adds a sample, and drops those that are too old for keep.
func (h history) with(s sample, keep time.Duration) history {
	return append(h.since(s.at.Add(-keep)), s)
}

// since returns the samples from the last that is not after a time.
func (h history) since(from time.Time) history {
	for len(h) > 1 && !h[1].at.After(from) {
		h = h[1:]
	}
	return h
}

// perSecond returns the rate over about the last span, or as much as is known of it.
func (h history) perSecond(span time.Duration) float64 {
	if len(h) < 2 {
		return 0
	}
	last := h[len(h)-1]
	first := h.since(last.at.Add(-span))[0]
	return float64(max(last.count-first.count, 0)) / last.at.Sub(first.at).Seconds()
}

const (
	longestSpan = 10 * time.Minute
	groupSpan   = time.Minute
)

// rates holds what mqadmin shows as messages a second. A group's comes from its
// committed offsets, so that no pull has to be counted by group.
type rates struct {
	mu      sync.Mutex
	in, out history
	groups  map[string]history // of those that have members
}

func (r *rates) ofGroup(name string) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.groups[name].perSecond(groupSpan)
}

// forget is for a group whose offsets have jumped.
func (r *rates) forget(group string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.groups, group)
}

// Rates returns the messages a second in and out, over up to ten minutes.
func (l *Leader) Rates(span time.Duration) (in, out float64) {
	l.rates.mu.Lock()
	defer l.rates.mu.Unlock()
	return l.rates.in.perSecond(span), l.rates.out.perSecond(span)
}

// SampleRates takes a sample for [Leader.Rates] and for each running group.
func (l *Leader) SampleRates() error {
	traffic, err := l.state.View().Traffic()
	if err != nil {
		return err
	}
	now, consumed := time.Now(), make(map[string]int64)
	for _, group := range l.state.View().Groups() {
		lags, err := l.state.View().GroupLags(group)
		if err != nil {
			return err
		}
		for _, lag := range lags {
			consumed[group] += lag.Next
		}
	}

	r := &l.rates
	r.mu.Lock()
	defer r.mu.Unlock()
	r.in, r.out = r.in.with(sample{now, traffic.In.Now}, longestSpan), r.out.with(sample{now, traffic.Out.Now}, longestSpan)
	groups := make(map[string]history, len(consumed))
	for group, count := range consumed {
		groups[group] = r.groups[group].with(sample{now, count}, groupSpan)
	}
	r.groups = groups
	return nil
}
