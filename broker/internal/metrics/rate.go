package metrics

import "time"

// Rate is the last samples of a count that only grows. The zero value has none.
type Rate []sample

type sample struct {
	at    time.Time
	count int64
}

// With adds a sample, and drops those that are too old for keep.
func (r Rate) With(at time.Time, count int64, keep time.Duration) Rate {
	return append(r.since(at.Add(-keep)), sample{at, count})
}

// since returns the samples from the last that is not after a time.
func (r Rate) since(from time.Time) Rate {
	for len(r) > 1 && !r[1].at.After(from) {
		r = r[1:]
	}
	return r
}

// PerSecond returns the rate over about the last span, or as much as is known of it.
func (r Rate) PerSecond(span time.Duration) float64 {
	if len(r) < 2 {
		return 0
	}
	last := r[len(r)-1]
	first := r.since(last.at.Add(-span))[0]
	return float64(max(last.count-first.count, 0)) / last.at.Sub(first.at).Seconds()
}
