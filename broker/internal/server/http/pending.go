package http

import (
	"fmt"
	"iter"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/transport"
)

type pendingPage struct {
	Messages []transport.PendingMessage `json:"messages"`
	Next     string                     `json:"next,omitempty"`
}

// cursor is a place in a list of pending messages: past so many of those that
// are due in one millisecond.
type cursor struct{ dueMillis, passed int64 }

const cursorFormat = "%d-%d"

func (c cursor) String() string { return fmt.Sprintf(cursorFormat, c.dueMillis, c.passed) }

func parseCursor(text string) (c cursor, err error) {
	if text == "" {
		return c, nil
	}
	if _, err := fmt.Sscanf(text, cursorFormat, &c.dueMillis, &c.passed); err != nil || c.String() != text || min(c.dueMillis, c.passed) < 0 {
		return c, invalid("cursor is %.40q, which is not the next of any page", text)
	}
	return c, nil
}

// past returns the place after the next message, which is due at a time.
func (c cursor) past(due time.Time) cursor {
	if due.UnixMilli() != c.dueMillis {
		return cursor{due.UnixMilli(), 1}
	}
	return cursor{c.dueMillis, c.passed + 1}
}

func (r *request) pending() (page pendingPage, err error) {
	limit, err := r.limit()
	if err != nil {
		return page, err
	}
	start, err := parseCursor(r.FormValue("cursor"))
	if err != nil {
		return page, err
	}
	which, err := r.pendingRequest()
	if err != nil {
		return page, err
	}
	which.FromMillis = start.dueMillis
	page.Messages = []transport.PendingMessage{}
	var at cursor
	for m, err := range r.listPending(which, limit) {
		if err != nil {
			return page, describe(err, "list what is pending in %q", which.Topic)
		}
		if len(page.Messages) == limit {
			page.Next = at.String()
			break
		}
		at = at.past(m.Due)
		if at.dueMillis > start.dueMillis || at.passed > start.passed {
			m.Due = inMillis(m.Due)
			page.Messages = append(page.Messages, m)
		}
	}
	return page, nil
}

// listPending yields every Raft group's messages in order of due time, and ends after an error.
func (r *request) listPending(which core.PendingRequest, expected int) iter.Seq2[transport.PendingMessage, error] {
	which.Limit = int32(min(expected+1, maxLimit)) // one more shows whether a page is the last
	pages, err := forward.FanOut(r.Context(), r.caller, core.ListPending, which)
	if err != nil {
		return func(yield func(transport.PendingMessage, error) bool) { yield(transport.PendingMessage{}, err) }
	}
	return merge.Pending(pages, func(broker, cursor string) (transport.PendingPage, error) {
		which.Paging = core.Paging{Limit: maxLimit, Cursor: cursor}
		return forward.Ask(r.caller, core.ListPending, which).One(r.Context(), broker)
	})
}

type counted struct {
	Count int64 `json:"count"`
}

func (r *request) countPending() (sum counted, _ error) {
	which, err := r.pendingRequest()
	if err != nil {
		return sum, err
	}
	answers, err := forward.FanOut(r.Context(), r.caller, core.CountPending, which)
	for _, answer := range answers {
		sum.Count += answer.Value
	}
	return sum, describe(err, "count what is pending in %q", which.Topic)
}

func (r *request) pendingRequest() (core.PendingRequest, error) {
	topic, err := r.topicName()
	return core.PendingRequest{Selector: core.Selector{Topic: topic, Key: r.FormValue("key")}}, err
}
