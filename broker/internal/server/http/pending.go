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
	which.FromMillis = max(which.FromMillis, start.dueMillis)
	page.Messages = []transport.PendingMessage{}
	var at cursor
	for m, err := range r.listPending(which, limit) {
		if err != nil {
			return page, err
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

// listPending yields the messages of a topic, or of all, in order of due time, and ends after an error.
func (r *request) listPending(which core.PendingRequest, expected int) iter.Seq2[transport.PendingMessage, error] {
	if which.Topic != "" {
		return r.listPendingOfTopic(which, expected)
	}
	topics, err := r.topics()
	if err != nil {
		return func(yield func(transport.PendingMessage, error) bool) { yield(transport.PendingMessage{}, err) }
	}
	return merge.PendingOfTopics(topics, func(topic string) iter.Seq2[transport.PendingMessage, error] {
		which.Topic = topic
		return r.listPendingOfTopic(which, expected)
	})
}

func (r *request) listPendingOfTopic(which core.PendingRequest, expected int) iter.Seq2[transport.PendingMessage, error] {
	return func(yield func(transport.PendingMessage, error) bool) {
		which.Limit = int32(min(expected+1, maxLimit)) // one more shows whether a page is the last
		pages, err := forward.FanOut(r.Context(), r.caller, core.ListPending, which)
		if err != nil {
			yield(transport.PendingMessage{}, describe(err, "list what is pending in %q", which.Topic))
			return
		}
		for m, err := range merge.Pending(pages, r.laterPages(which)) {
			if !yield(m, describe(err, "list what is pending in %q", which.Topic)) {
				return
			}
		}
	}
}

func (r *request) laterPages(which core.PendingRequest) func(broker, cursor string) (transport.PendingPage, error) {
	return func(broker, cursor string) (transport.PendingPage, error) {
		which.Paging = core.Paging{Limit: maxLimit, Cursor: cursor}
		return forward.Ask(r.caller, core.ListPending, which).One(r.Context(), broker)
	}
}

type counted struct {
	Count int64 `json:"count"`
}

func (r *request) countPending() (sum counted, _ error) {
	which, err := r.pendingRequest()
	if err != nil {
		return sum, err
	}
	if which.KeyPrefix != "" || which.Tag != "" {
		which.CountOnly = true
		pages, err := forward.FanOut(r.Context(), r.caller, core.ListPending, which)
		if err == nil {
			sum.Count, err = merge.PendingCount(pages, r.laterPages(which))
		}
		return sum, describe(err, "count what is pending in %q", which.Topic)
	}
	answers, err := forward.FanOut(r.Context(), r.caller, core.CountPending, which)
	for _, answer := range answers {
		sum.Count += answer.Value
	}
	return sum, describe(err, "count what is pending in %q", which.Topic)
}

// pendingRequest has no topic on the route that is about all of them.
func (r *request) pendingRequest() (which core.PendingRequest, err error) {
	f, err := r.filter().parse()
	if err != nil {
		return which, err
	}
	which = core.PendingRequest{Selector: core.Selector{Key: f.Key}, KeyPrefix: f.KeyPrefix, Tag: f.Tag, FromMillis: f.FromMillis, UntilMillis: f.UntilMillis}
	if r.PathValue("topic") != "" {
		which.Topic, err = r.topicName()
	}
	return which, err
}
