package core

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

const (
	defaultPageMessages = 100
	maxPageMessages     = 1000

	cursorFormat = "%d-%d"
)

// Selector picks delayed messages of one topic. At most one of ID and Key is set.
type Selector struct {
	Topic string
	ID    string // a unique key, or the offset id that the send returned
	Key   string // a business key
}

func (s Selector) checked() (command.Selector, error) {
	if s.ID != "" && s.Key != "" {
		return command.Selector{}, invalidf("give an id or a key, not both")
	}
	if strings.Contains(s.Key, " ") {
		return command.Selector{}, invalidf("the key %.100q contains a space, which separates keys; give one key", s.Key)
	}
	return command.Selector{ID: s.ID, Key: s.Key}, nil
}

// AmendRequest cancels or moves pending messages.
type AmendRequest struct {
	Selector
	Cancel bool

	// A move's new time: AfterMillis from now, else the Unix time AtMillis, else now.
	AfterMillis, AtMillis int64

	// IdempotencyKey makes a repeat change nothing and get the first reply.
	IdempotencyKey string
}

// AmendReply is final: what was cancelled is never released, and what was too late has been.
type AmendReply struct {
	Changed int
	State   transport.State // of the changed messages or, if there are none, of the latest that matches
	Due     time.Time       // of the moved messages
}

// Amend cancels or moves.
var Amend = declare(Spec{Name: "amend", Class: Change},
	func(u *auth.User, r AmendRequest) error { return u.MaySend(r.Topic) }, (*call).amend)

func (c *call) amend(r AmendRequest, reply *AmendReply) error {
	selector, err := r.checked()
	if err := cmp.Or(err, checkIdempotencyKey(r.IdempotencyKey)); err != nil {
		return err
	}
	to, err := c.delayOfMove(r)
	if err != nil {
		return err
	}
	amend := &command.Amend{Topic: r.Topic, Selector: selector, Cancel: r.Cancel, To: to, IdempotencyKey: r.IdempotencyKey}
	c.log.Propose(amend, func(result command.Result, err error) {
		if errors.Is(result.Err, command.ErrTooMany) && r.Key != "" {
			go func() { c.done(withReplyCode(c.amendInBulk(amend, reply))) }()
			return
		}
		*reply = AmendReply(result.AmendResult)
		c.done(withReplyCode(errors.Join(err, result.Err)))
	})
	return nil
}

// Paging picks a part of a list.
type Paging struct {
	Limit  int32  // 100 if it is 0, and at most 1000
	Cursor string // the Next of the page before
}

// parse leaves the cursor's two numbers as they are on the first page.
func (p Paging) parse(first, second *int64) (limit int, _ error) {
	if _, err := fmt.Sscanf(p.Cursor, cursorFormat, first, second); p.Cursor != "" && err != nil {
		return 0, p.errCursor()
	}
	if p.Limit < 0 || p.Limit > maxPageMessages {
		return 0, invalidf("the limit of a page is %d; it can be at most %d", p.Limit, maxPageMessages)
	}
	return int(cmp.Or(p.Limit, defaultPageMessages)), nil
}

func (p Paging) errCursor() error {
	return invalidf("the cursor %.60q is not one that a page gave", p.Cursor)
}

// PendingRequest asks about pending messages.
type PendingRequest struct {
	Selector
	FromMillis  int64 // due at or after this Unix time
	UntilMillis int64 // and before this one, unless it is 0
	Paging

	// These are for [ListPending] only, as they take pages of work at any size.
	KeyPrefix, Tag string
	CountOnly      bool // a page has a count in the place of its messages
}

// These are exact as of the request.
var (
	ListPending  = declare(Spec{Name: "list pending", Class: Repeatable, Metric: metrics.Query}, maySeePending, asReport((*call).listPending))
	CountPending = declare(Spec{Name: "count pending", Class: Repeatable, Metric: metrics.Query}, maySeePending, asReport((*call).countPending))
)

func maySeePending(u *auth.User, r PendingRequest) error { return u.MaySeeTopic(r.Topic) }

func (r PendingRequest) query() (query fsm.PendingQuery, limit int, err error) {
	query = fsm.PendingQuery{Topic: r.Topic, FromMillis: r.FromMillis, UntilMillis: r.UntilMillis, KeyPrefix: r.KeyPrefix, Tag: r.Tag}
	if err := (Filter{KeyPrefix: r.KeyPrefix, Tag: r.Tag}).check(); err != nil {
		return query, 0, err
	}
	if query.Selector, err = r.checked(); err != nil {
		return query, 0, err
	}
	limit, err = r.parse(&query.From.Due, &query.From.ID)
	return query, limit, err
}

func (c *call) listPending(r PendingRequest) (page transport.PendingPage, _ error) {
	query, limit, err := r.query()
	if err != nil {
		return page, err
	}
	var messages []transport.PendingMessage
	var next *fsm.Cursor
	if r.CountOnly {
		page.Count, next, err = c.state.View().CountPendingPage(query)
	} else {
		messages, next, err = c.state.View().ListPending(query, limit)
	}
	page.Messages = append([]transport.PendingMessage{}, messages...)
	if next != nil {
		page.Next = fmt.Sprintf(cursorFormat, next.Due, next.ID)
	}
	return page, err
}

func (c *call) countPending(r PendingRequest) (int64, error) {
	query, _, err := r.query()
	if err != nil {
		return 0, err
	}
	if r.KeyPrefix != "" || r.Tag != "" {
		return 0, invalidf("a count by key prefix or tag goes by pages; ask for a list with countOnly")
	}
	return c.state.View().CountPending(query)
}
