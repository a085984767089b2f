package fanout

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

const defaultPageLetters = 100

// DeadLetters returns a page of a consumer group's dead letters, the newest first.
// askPage asks for one Raft group's page, by that group's own cursor.
func DeadLetters(ctx context.Context, brokers Brokers, cursor string, limit int,
	askPage func(cursor string, limit int) Ask[transport.DeadLetterPage],
) (transport.DeadLetterPage, error) {
	list := newestFirst[transport.DeadLetterPage, transport.DeadLetter]{
		brokers: brokers, askPage: askPage,
		split:  func(p transport.DeadLetterPage) ([]transport.DeadLetter, string) { return p.Letters, p.Next },
		timeOf: func(l transport.DeadLetter) time.Time { return l.Died },
	}
	letters, next, err := list.page(ctx, cursor, cmp.Or(limit, defaultPageLetters))
	return transport.DeadLetterPage{Letters: letters, Next: next}, err
}

// ChangeLetter sends the dead letter with an id again or deletes it, and reports whether any Raft group did.
func ChangeLetter(ctx context.Context, brokers Brokers, id string, ask Ask[bool]) (changed bool, _ error) {
	isChanged := func(changed bool) bool { return changed }
	answers, err := Call[bool]{Brokers: brokers, Ask: ask, Changed: isChanged, Conclusive: func(bool) bool { return IsOffsetID(id) }}.Run(ctx)
	return some(answers, isChanged), err
}

// InSteps has every Raft group carry out a change that takes several requests, and adds
// up what they count. If it is conclusive, one group's answer makes the others needless.
func InSteps(ctx context.Context, brokers Brokers, conclusive bool, begin func(broker string) Step) (int, error) {
	var total atomic.Int64 // over all attempts
	_, err := Call[bool]{
		Brokers: brokers,
		Ask: func(ctx context.Context, broker string) (changed bool, _ error) {
			for step := begin(broker); ; {
				count, more, err := step(ctx)
				if err != nil && changed {
					return true, outcome.MarkAmbiguous(err)
				}
				total.Add(int64(count))
				changed = changed || count > 0
				if err != nil || !more {
					return changed, err
				}
			}
		},
		Changed:    func(changed bool) bool { return changed },
		Conclusive: func(bool) bool { return conclusive },
	}.Run(ctx)
	return int(total.Load()), err
}

// Step makes one request of [InSteps], and reports whether another must follow.
type Step func(context.Context) (count int, more bool, _ error)
