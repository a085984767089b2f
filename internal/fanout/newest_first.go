package fanout

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/internal/outcome"
)

// A page's cursor holds one for each broker name, as a URL's query does.
const listEnded = "end"

// newestFirst is a list of which each Raft group has a part, and gives it in pages.
type newestFirst[Page, Item any] struct {
	brokers Brokers
	askPage func(cursor string, limit int) Ask[Page] // by that group's own cursor
	split   func(Page) (items []Item, next string)
	timeOf  func(Item) time.Time
	label   func(item *Item, broker string) // may be nil; only if there are several
}

func (l newestFirst[Page, Item]) page(ctx context.Context, cursor string, limit int) (page []Item, next string, _ error) {
	cursors, err := url.ParseQuery(cursor)
	if err != nil || cursor != "" && !strings.Contains(cursor, "=") {
		return nil, "", outcome.Refuse(outcome.ErrInvalid, "the cursor %.60q is not one that a page gave", cursor)
	}
	answers, err := Call[Page]{Brokers: l.brokers, Ask: func(ctx context.Context, broker string) (none Page, _ error) {
		if cursors.Get(broker) == listEnded {
			return none, nil
		}
		return l.askPage(cursors.Get(broker), limit)(ctx, broker)
	}}.Run(ctx)
	if err != nil {
		return nil, "", err
	}
	parts := make([][]Item, len(answers))
	for i, answer := range answers {
		parts[i], _ = l.split(answer.Value)
	}

	page, more := []Item{}, false
	for i, share := range l.shares(parts, limit) {
		broker, own := answers[i].Broker, answers[i].Value
		if share == 0 && len(parts[i]) > 0 {
			more = true
			continue
		}
		if share < len(parts[i]) { // only the broker can name the place after so many
			if own, err = l.askPage(cursors.Get(broker), share).One(ctx, broker); err != nil {
				return nil, "", err
			}
		}
		items, ownNext := l.split(own)
		for j := 0; j < len(items) && l.label != nil && len(answers) > 1; j++ {
			l.label(&items[j], broker)
		}
		page, more = append(page, items...), more || ownNext != ""
		cursors.Set(broker, cmp.Or(ownNext, listEnded))
	}
	if len(answers) > 1 {
		slices.SortStableFunc(page, func(a, b Item) int { return l.timeOf(b).Compare(l.timeOf(a)) })
	}
	if more {
		next = cursors.Encode()
	}
	return page, next, nil
}

// shares returns how many of the newest items are in each part.
func (l newestFirst[Page, Item]) shares(parts [][]Item, limit int) []int {
	shares := make([]int, len(parts))
	for range limit {
		newest, at := -1, time.Time{}
		for i, part := range parts {
			if rest := part[shares[i]:]; len(rest) > 0 && (newest < 0 || l.timeOf(rest[0]).After(at)) {
				newest, at = i, l.timeOf(rest[0])
			}
		}
		if newest < 0 {
			break
		}
		shares[newest]++
	}
	return shares
}
