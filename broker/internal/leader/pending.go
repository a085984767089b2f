package leader

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	defaultPageMessages = 100
	maxPageMessages     = 1000

	cursorFormat = "%d-%d"
)

func selectorOf(h remoting.Selector) (command.Selector, error) {
	if h.ID != "" && h.Key != "" {
		return command.Selector{}, invalid(errors.New("give an id or a key, not both"))
	}
	if strings.Contains(h.Key, " ") {
		return command.Selector{}, invalid(fmt.Errorf("the key %.100q contains a space, which separates keys; give one key", h.Key))
	}
	return command.Selector{ID: h.ID, Key: h.Key}, nil
}

// amend cancels or moves.
func (c *call) amend() error {
	var h remoting.AmendHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	selector, err := selectorOf(h.Selector)
	if err := cmp.Or(err, checkIdempotencyKey(h.IdempotencyKey)); err != nil {
		return err
	}
	to, err := c.delayOfMove(&h)
	if err != nil {
		return err
	}
	return c.propose(&command.Amend{
		Topic: h.Topic, Selector: selector, Cancel: c.request.Code == remoting.RequestCancel,
		To: to, IdempotencyKey: h.IdempotencyKey,
	}, func(result command.Result) error {
		v := result.AmendResult
		reply := &remoting.AmendReply{Changed: int32(v.Changed), State: v.State}
		if !v.Due.IsZero() {
			reply.DueMillis = v.Due.UnixMilli()
		}
		return c.succeed(reply, nil)
	})
}

// listPending lists or counts, after a barrier, so that the answer is exact.
func (c *call) listPending() error {
	var h remoting.PendingHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	selector, err := selectorOf(h.Selector)
	if err != nil {
		return err
	}
	query := fsm.PendingQuery{Topic: h.Topic, Selector: selector, FromMillis: h.FromMillis, UntilMillis: h.UntilMillis}
	if _, err := fmt.Sscanf(cmp.Or(h.Cursor, "0-0"), cursorFormat, &query.From.Due, &query.From.ID); err != nil {
		return invalid(fmt.Errorf("the cursor %.60q is not one that a page gave", h.Cursor))
	}
	if h.Limit < 0 || h.Limit > maxPageMessages {
		return invalid(fmt.Errorf("the limit of a page is %d; it can be at most %d", h.Limit, maxPageMessages))
	}
	return c.afterBarrier(func() error {
		if !acquire(c.client.ctx, c.listings) {
			return raftnode.ErrNotLeader
		}
		defer func() { <-c.listings }()
		page, err := c.pendingPage(query, int(cmp.Or(h.Limit, defaultPageMessages)))
		if err != nil {
			return err
		}
		return c.succeed(nil, remoting.EncodeBody(page))
	})
}

func (c *call) pendingPage(query fsm.PendingQuery, limit int) (page transport.PendingPage, err error) {
	page.Messages = []transport.PendingMessage{}
	if c.request.Code == remoting.RequestCountPending {
		page.Count, err = c.state.View().CountPending(query)
		return page, err
	}
	messages, next, err := c.state.View().ListPending(query, limit)
	page.Messages = append(page.Messages, messages...)
	if next != nil {
		page.Next = fmt.Sprintf(cursorFormat, next.Due, next.ID)
	}
	return page, err
}
