// Package merge adds the answers of a cluster's Raft groups up to one.
//
// It asks nobody; package fanout does. It may change the answers that it is given.
package merge

import (
	"slices"
	"strings"
	"time"
)

// Answer is what one Raft group has said.
type Answer[T any] struct {
	Broker string
	Value  T
}

// Concat joins lists in the order of their answers.
func Concat[T any](answers []Answer[[]T]) []T {
	return fold(answers, nil, func(a, b []T) []T { return append(a, b...) })
}

// fold adds up the answers. If there are several, label first marks each with
// where it is from.
func fold[T any](answers []Answer[T], label func(*T, string), add func(sum, more T) T) (sum T) {
	for i, answer := range answers {
		if label != nil && len(answers) > 1 {
			label(&answer.Value, answer.Broker)
		}
		if i > 0 {
			answer.Value = add(sum, answer.Value)
		}
		sum = answer.Value
	}
	return sum
}

// union joins two lists in order of name, and adds up the items that share one.
func union[T any](a, b []T, name func(T) string, add func(sum, more T) T) []T {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(x, y T) int { return strings.Compare(name(x), name(y)) })
	merged := make([]T, 0, len(all))
	for _, item := range all {
		if last := len(merged) - 1; last >= 0 && name(merged[last]) == name(item) {
			merged[last] = add(merged[last], item)
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}

func keepFirst[T any](first, _ T) T { return first }

// earlier takes the zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
