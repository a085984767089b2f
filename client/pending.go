package client

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/compose"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// The first page of a list is small, as many callers want only the next few.
const (
	firstPageMessages = 100
	laterPageMessages = 1000
)

// Pending describes a delayed message. While the message waits,
// [Client.Lookup] of its OffsetID returns all of it.
type Pending struct {
	Topic    string
	ID       string
	OffsetID string
	State    transport.State
	Due      time.Time

	Level     int // 0 unless it waits at the level that it was sent with
	Queue     int
	Tag       string
	Keys      []string
	BodyBytes int
}

func pendingOf(m transport.PendingMessage) Pending {
	return Pending{
		Topic: m.Topic, ID: m.ID, OffsetID: m.OffsetID, State: m.State, Due: time.UnixMilli(m.Due.UnixMilli()),
		Level: m.Level, Queue: int(m.Queue), Tag: m.Tag, Keys: m.Keys, BodyBytes: m.BodyBytes,
	}
}

// PendingQuery narrows a list, a count or a bulk change to the messages that meet all of
// its conditions. The zero value is the whole topic.
type PendingQuery struct {
	Key       string // among the message's [Keys]
	KeyPrefix string // the start of one of them
	Tag       string
	From      time.Time // it is due at or after this
	Until     time.Time // and before this
}

func (q PendingQuery) header(topic string) (h remoting.PendingHeader, err error) {
	h.Selector = remoting.Selector{Topic: topic, Key: q.Key}
	h.KeyPrefix, h.Tag = q.KeyPrefix, q.Tag
	// Due times are whole milliseconds after 1970, and on the wire 0 is no bound.
	if !q.From.IsZero() {
		h.FromMillis = max(millis.Ceil(q.From), 0)
	}
	if !q.Until.IsZero() {
		h.UntilMillis = max(millis.Ceil(q.Until), 1)
	}
	switch {
	case !q.Until.IsZero() && q.Until.Before(q.From):
		err = fmt.Errorf("the range ends at %s, before it starts at %s; swap them", q.Until, q.From)
	case q.Key != "":
		err = compose.CheckKey(q.Key)
	}
	return h, err
}

// ListPending yields a topic's pending messages in order of due time. It
// fetches them a page at a time, and ends after yielding an error.
//
// Each page is up to date, but the list is no snapshot: a message that is moved
// meanwhile may be seen twice or not at all.
func (c *Client) ListPending(ctx context.Context, topic string, query PendingQuery) iter.Seq2[Pending, error] {
	return asPending(c.listPending(ctx, topic, query))
}

// ListAllPending is [Client.ListPending] across all topics, but for the groups' retry
// topics. It covers those that the user may see.
func (c *Client) ListAllPending(ctx context.Context, query PendingQuery) iter.Seq2[Pending, error] {
	return func(yield func(Pending, error) bool) {
		topics, err := c.Topics(ctx)
		if err != nil {
			yield(Pending{}, err)
			return
		}
		asPending(merge.PendingOfTopics(topics, func(topic string) iter.Seq2[transport.PendingMessage, error] {
			return c.listPending(ctx, topic, query)
		}))(yield)
	}
}

func asPending(messages iter.Seq2[transport.PendingMessage, error]) iter.Seq2[Pending, error] {
	return func(yield func(Pending, error) bool) {
		for m, err := range messages {
			if err != nil {
				yield(Pending{}, err)
			} else if !yield(pendingOf(m), nil) {
				return
			}
		}
	}
}

func (c *Client) listPending(ctx context.Context, topic string, query PendingQuery) iter.Seq2[transport.PendingMessage, error] {
	what := fmt.Sprintf("list what is pending in %.130q", topic)
	return func(yield func(transport.PendingMessage, error) bool) {
		header, err := query.header(topic)
		if err != nil {
			yield(transport.PendingMessage{}, describe(what, outcome.Refuse(ErrInvalid, "%w", err)))
			return
		}
		header.Limit = firstPageMessages
		pages, err := c.askPending(ctx, what, remoting.RequestListPending, header)
		if err != nil {
			yield(transport.PendingMessage{}, err)
			return
		}
		merge.Pending(pages, c.laterPages(ctx, what, header))(yield)
	}
}

func (c *Client) laterPages(ctx context.Context, what string, header remoting.PendingHeader) func(broker, cursor string) (transport.PendingPage, error) {
	return func(broker, cursor string) (transport.PendingPage, error) {
		header.Limit, header.Cursor = laterPageMessages, cursor
		return run(ctx, c, what, func(ctx context.Context) (transport.PendingPage, error) {
			return askJSON[transport.PendingPage](c, remoting.RequestListPending, &header).One(ctx, broker)
		})
	}
}

// CountPending returns exactly how many messages [Client.ListPending] would yield. With
// a key prefix or a tag it reads the messages, a page at a time as that does.
func (c *Client) CountPending(ctx context.Context, topic string, query PendingQuery) (int64, error) {
	what := fmt.Sprintf("count what is pending in %.130q", topic)
	header, err := query.header(topic)
	if err != nil {
		return 0, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	code := remoting.RequestCountPending
	if query.KeyPrefix != "" || query.Tag != "" {
		code, header.CountOnly = remoting.RequestListPending, true
	}
	pages, err := c.askPending(ctx, what, code, header)
	if err != nil {
		return 0, err
	}
	return merge.PendingCount(pages, c.laterPages(ctx, what, header))
}

// LookupPending says what has become of the delayed message that has the given
// [Receipt.ID] or [Receipt.OffsetID]. Of one that was delivered or cancelled,
// only OffsetID, State and Due are known, until retention forgets it too. If
// there is no such message, the error matches [ErrNotFound].
func (c *Client) LookupPending(ctx context.Context, topic, id string) (Pending, error) {
	what := fmt.Sprintf("look up %.60q in %.130q", id, topic)
	if id == "" {
		return Pending{}, describe(what, outcome.Refuse(ErrInvalid, "the id is empty"))
	}
	header := remoting.PendingHeader{Selector: remoting.Selector{Topic: topic, ID: id}}
	ctx, unlessMissing := fanout.WatchMissing(ctx)
	results, err := c.askPending(ctx, what, remoting.RequestListPending, header)
	if err != nil {
		return Pending{}, err
	}
	var messages []transport.PendingMessage
	for _, page := range results {
		messages = append(messages, page.Value.Messages...)
	}
	if len(messages) == 0 {
		return Pending{}, describe(what, unlessMissing(fanout.ErrNoDelayedMessage))
	}
	// A stock producer's resend shares the id. A copy that still waits matters most.
	if i := slices.IndexFunc(messages, isWaiting); i >= 0 {
		return pendingOf(messages[i]), nil
	}
	return pendingOf(messages[len(messages)-1]), nil
}

func isWaiting(m transport.PendingMessage) bool {
	return m.State == transport.StatePending || m.State == transport.StateUndecided
}

// askPending fetches every Raft group's first page, or its count.
func (c *Client) askPending(ctx context.Context, what string, code transport.Code, header remoting.PendingHeader) ([]merge.Answer[transport.PendingPage], error) {
	if err := transport.CheckTopic(header.Topic); err != nil {
		return nil, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	return query[transport.PendingPage](ctx, c, what, code, &header)
}
