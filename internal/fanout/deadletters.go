package fanout

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// DeadLetters returns a page of a consumer group's dead letters, the newest first.
// askPage asks for one Raft group's page, by that group's own cursor.
func DeadLetters(ctx context.Context, brokers Brokers, cursor string, limit int,
	askPage func(cursor string, limit int) Ask[transport.DeadLetterPage],
) (transport.DeadLetterPage, error) {
	cursors, err := url.ParseQuery(cursor)
	if err != nil || cursor != "" && !strings.Contains(cursor, "=") {
		return transport.DeadLetterPage{}, outcome.Refuse(outcome.ErrInvalid, "the cursor %.60q is not one that a page gave", cursor)
	}
	answers, err := Call[transport.DeadLetterPage]{Brokers: brokers, Ask: func(ctx context.Context, broker string) (transport.DeadLetterPage, error) {
		if cursors.Get(broker) == listEnded {
			return transport.DeadLetterPage{}, nil
		}
		return askPage(cursors.Get(broker), limit)(ctx, broker)
	}}.Run(ctx)
	if err != nil {
		return transport.DeadLetterPage{}, err
	}

	page, more := transport.DeadLetterPage{Letters: []transport.DeadLetter{}}, false
	for i, share := range sharesOfPage(answers, cmp.Or(limit, defaultPageLetters)) {
		broker, own := answers[i].Broker, answers[i].Value
		if share == 0 && len(own.Letters) > 0 {
			more = true
			continue
		}
		if share < len(own.Letters) { // only the broker can name the place after so many
			if own, err = askPage(cursors.Get(broker), share).One(ctx, broker); err != nil {
				return transport.DeadLetterPage{}, err
			}
		}
		page.Letters, more = append(page.Letters, own.Letters...), more || own.Next != ""
		cursors.Set(broker, cmp.Or(own.Next, listEnded))
	}
	slices.SortStableFunc(page.Letters, func(a, b transport.DeadLetter) int { return b.Died.Compare(a.Died) })
	if more {
		page.Next = cursors.Encode()
	}
	return page, nil
}

// A page's cursor holds one for each broker name, as a URL's query does.
const (
	listEnded          = "end"
	defaultPageLetters = 100
)

// sharesOfPage returns how many of the newest letters are in each answer.
func sharesOfPage(answers []merge.Answer[transport.DeadLetterPage], limit int) []int {
	shares := make([]int, len(answers))
	for range limit {
		newest, died := -1, time.Time{}
		for i, answer := range answers {
			if rest := answer.Value.Letters[shares[i]:]; len(rest) > 0 && (newest < 0 || rest[0].Died.After(died)) {
				newest, died = i, rest[0].Died
			}
		}
		if newest < 0 {
			break
		}
		shares[newest]++
	}
	return shares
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
