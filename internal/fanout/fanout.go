// Package fanout puts one question to every Raft group of a cluster.
//
// It decides whom to ask again, when a group may be left out, and what the outcome of a
// change is that only some have made. How one group is asked is the caller's part: the
// client sends a frame, and a node forwards an operation. Package merge adds the answers up.
package fanout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
)

// Ask makes one attempt at one Raft group. Its errors are fit for [outcome.Retry].
type Ask[T any] func(ctx context.Context, broker string) (T, error)

// One asks a single Raft group, as often as it takes.
func (ask Ask[T]) One(ctx context.Context, broker string) (value T, err error) {
	err = outcome.Retry(ctx, func(ctx context.Context) (err error) {
		value, err = ask(ctx, broker)
		return err
	})
	return value, err
}

// Call is one call that goes to every Raft group. It must be safe to repeat.
type Call[T any] struct {
	Brokers Brokers
	Ask     Ask[T] // [outcome.ErrNotFound] counts as an answer

	// Changed is set for a change, and reports whether an answer says it made one.
	Changed func(T) bool
	// Conclusive, if set, reports whether an answer makes the others needless.
	Conclusive func(T) bool
}

// brokerResult is how one attempt at one Raft group ended.
type brokerResult[T any] struct {
	merge.Answer[T]
	err error
}

// Run returns the answers of the Raft groups that know the subject, by broker name.
// There is at least one. A group that has answered is not asked again.
func (c Call[T]) Run(ctx context.Context) (answers []merge.Answer[T], err error) {
	missing := onMissing(ctx)
	answered := map[string]brokerResult[T]{}
	var skipped []string
	err = outcome.Retry(ctx, func(ctx context.Context) error {
		list, err := c.Brokers(ctx)
		asked := list.All()
		if missing != nil && c.Changed == nil {
			asked, skipped = list.Up, list.Down
		}
		err = cmp.Or(err, c.askAll(ctx, asked, answered))

		notFound := outcome.Mark(errors.New("the route lists no broker"), outcome.ErrNotFound)
		answers = nil
		for _, broker := range slices.Sorted(maps.Keys(answered)) {
			if result := answered[broker]; result.err == nil {
				answers = append(answers, result.Answer)
			} else {
				notFound = result.err
			}
		}
		switch {
		case some(answers, c.Conclusive):
			skipped = nil
			return nil
		case err != nil && some(answers, c.Changed):
			return outcome.MarkAmbiguous(fmt.Errorf("done on the brokers that answered, but %w", err))
		case err != nil || len(answers) > 0 || len(skipped) > 0:
			return err
		}
		return notFound
	})
	if err != nil {
		return nil, err
	} else if len(answers) == 0 {
		return nil, errNoAnswer(skipped[0])
	}
	for _, broker := range skipped {
		missing(broker)
	}
	return answers, nil
}

// some reports whether any answer passes a test, which may be nil.
func some[T any](answers []merge.Answer[T], is func(T) bool) bool {
	return is != nil && slices.ContainsFunc(answers, func(answer merge.Answer[T]) bool { return is(answer.Value) })
}

// askAll asks those of the brokers that have not answered, all at once.
func (c Call[T]) askAll(ctx context.Context, brokers []string, answered map[string]brokerResult[T]) (failure error) {
	replies := make([]brokerResult[T], len(brokers))
	var asking sync.WaitGroup
	for i, broker := range brokers {
		var known bool
		replies[i], known = answered[broker]
		if !known {
			asking.Go(func() {
				value, err := c.Ask(ctx, broker)
				replies[i] = brokerResult[T]{merge.Answer[T]{Broker: broker, Value: value}, err}
			})
		}
	}
	asking.Wait()
	var ambiguous bool
	for _, result := range replies {
		if result.err == nil || errors.Is(result.err, outcome.ErrNotFound) {
			answered[result.Broker] = result
			continue
		}
		// A refusal that no retry would fix ends the call, so it is the one to tell.
		ambiguous = ambiguous || outcome.IsAmbiguous(result.err)
		if failure == nil || !errors.Is(result.err, outcome.ErrUnavailable) {
			failure = result.err
			if len(brokers) > 1 {
				failure = fmt.Errorf("at the broker %q: %w", result.Broker, result.err)
			}
		}
	}
	if ambiguous {
		return outcome.MarkAmbiguous(failure)
	}
	return failure
}
