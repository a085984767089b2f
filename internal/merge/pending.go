package merge

import (
	"iter"
	"slices"

	"github.com/tminusmq/tminus/transport"
)

// Pending yields pending messages in order of due time, given each Raft group's first page.
// It calls next for a group's later pages as it needs them, and ends after yielding an error.
func Pending(pages []Answer[transport.PendingPage], next func(broker, cursor string) (transport.PendingPage, error)) iter.Seq2[transport.PendingMessage, error] {
	return func(yield func(transport.PendingMessage, error) bool) {
		left := slices.Clone(pages)
		for {
			left = slices.DeleteFunc(left, hasEnded)
			if len(left) == 0 {
				return
			}
			first := soonest(left)
			if messages := first.Value.Messages; len(messages) > 0 {
				if !yield(messages[0], nil) {
					return
				}
				first.Value.Messages = messages[1:]
				continue
			}
			page, err := next(first.Broker, first.Value.Next)
			if err != nil {
				yield(transport.PendingMessage{}, err)
				return
			}
			first.Value = page
		}
	}
}

func hasEnded(page Answer[transport.PendingPage]) bool {
	return len(page.Value.Messages) == 0 && page.Value.Next == ""
}

// soonest returns a page that is used up, or else the one whose next message is due first.
func soonest(pages []Answer[transport.PendingPage]) *Answer[transport.PendingPage] {
	first := &pages[0]
	for i := range pages {
		page := &pages[i]
		if len(page.Value.Messages) == 0 {
			return page
		}
		if page.Value.Messages[0].Due.Before(first.Value.Messages[0].Due) {
			first = page
		}
	}
	return first
}

// PendingCount adds up a count that goes by pages, given each Raft group's first.
func PendingCount(pages []Answer[transport.PendingPage], next func(broker, cursor string) (transport.PendingPage, error)) (count int64, err error) {
	for _, first := range pages {
		page := first.Value
		for count += page.Count; page.Next != ""; count += page.Count {
			if page, err = next(first.Broker, page.Next); err != nil {
				return 0, err
			}
		}
	}
	return count, nil
}
