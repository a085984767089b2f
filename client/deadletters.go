package client

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// DeadLetters returns a page of the messages that a consumer group gave up on, the newest
// first. The cursor is empty for the first page, and then the Next of the page
// before. A page has up to limit letters: 100 if that is 0, and at most 1,000.
//
// [Client.Lookup] of a letter's OffsetID in the group's dead-letter topic
// returns all of it. If there is no such group, the error matches [ErrNotFound].
func (c *Client) DeadLetters(ctx context.Context, group, cursor string, limit int) (transport.DeadLetterPage, error) {
	limit = min(max(limit, math.MinInt32), math.MaxInt32)
	what := fmt.Sprintf("list the dead letters of %.130q", group)
	cursors, err := url.ParseQuery(cursor)
	if err != nil || cursor != "" && !strings.Contains(cursor, "=") {
		return transport.DeadLetterPage{}, describe(what, link.Refuse(ErrInvalid, "the cursor %.60q is not one that a page gave", cursor))
	}
	header := func(broker string, limit int) *remoting.DeadLettersHeader {
		return &remoting.DeadLettersHeader{Group: group, Cursor: cursors.Get(broker), Limit: int32(limit)}
	}
	results, err := fanOut[transport.DeadLetterPage]{what: what, ask: func(ctx context.Context, broker string) (transport.DeadLetterPage, error) {
		if cursors.Get(broker) == listEnded {
			return transport.DeadLetterPage{}, nil
		}
		return askJSON[transport.DeadLetterPage](ctx, c, broker, remoting.RequestDeadLetters, header(broker, limit))
	}}.run(ctx, c)
	if err != nil {
		return transport.DeadLetterPage{}, err
	}

	page, more := transport.DeadLetterPage{Letters: []transport.DeadLetter{}}, false
	for i, share := range sharesOfPage(results, cmp.Or(limit, defaultPageLetters)) {
		result := results[i]
		if share == 0 && len(result.answer.Letters) > 0 {
			more = true
			continue
		} else if share < len(result.answer.Letters) { // only the broker can name the place after so many
			if result.answer, err = queryBroker[transport.DeadLetterPage](ctx, c, what, result.broker, remoting.RequestDeadLetters, header(result.broker, share)); err != nil {
				return transport.DeadLetterPage{}, err
			}
		}
		page.Letters, more = append(page.Letters, result.answer.Letters...), more || result.answer.Next != ""
		cursors.Set(result.broker, cmp.Or(result.answer.Next, listEnded))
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

// sharesOfPage returns how many of the newest letters are in each result.
func sharesOfPage(results []brokerResult[transport.DeadLetterPage], limit int) []int {
	shares := make([]int, len(results))
	for range limit {
		newest, died := -1, time.Time{}
		for i, result := range results {
			if rest := result.answer.Letters[shares[i]:]; len(rest) > 0 && (newest < 0 || rest[0].Died.After(died)) {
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

// Resend gives a dead letter back to its group, and to no other, at once and
// with all of its retries. The id is the letter's OffsetID, or its ID for the
// newest letter that has it. If there is none, the error matches [ErrNotFound].
//
// The letter stays in the list, marked as sent again. A repeat does nothing and
// returns false, as may a call that had to try again after a reply was lost.
// If the message fails for good once more, that makes a new letter.
func (c *Client) Resend(ctx context.Context, group, id string) (sent bool, err error) {
	frame := remoting.NewRequest(remoting.RequestResend, &remoting.ResendHeader{Group: group, ID: id}, nil)
	results, err := fanOut[bool]{
		what: fmt.Sprintf("send %.60q to %.130q again", id, group),
		ask: func(ctx context.Context, broker string) (sent bool, _ error) {
			var answer remoting.ResendReply
			reply, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: frame, Changes: true})
			if err == nil {
				err = reply.Decode(&answer)
			}
			return !answer.Repeat, err
		},
		changed:    func(sent bool) bool { return sent },
		conclusive: func(bool) bool { return isOffsetID(id) },
	}.run(ctx, c)
	return fold(results, nil, func(a, b bool) bool { return a || b }), err
}

// DeleteDeadLetter deletes a dead letter for good. The id is as for [Client.Resend].
// If there is none, the error matches [ErrNotFound], as it may after a reply was lost.
func (c *Client) DeleteDeadLetter(ctx context.Context, group, id string) error {
	_, err := c.deleteDeadLetters(ctx, fmt.Sprintf("delete %.60q of %.130q", id, group), remoting.DeleteDeadLettersHeader{Group: group, ID: id})
	return err
}

// DeleteDeadLetters deletes all the dead letters that a group has by now, and
// counts them. If it fails on the way, it is safe to repeat.
func (c *Client) DeleteDeadLetters(ctx context.Context, group string) (int, error) {
	return c.deleteDeadLetters(ctx, fmt.Sprintf("delete the dead letters of %.130q", group), remoting.DeleteDeadLettersHeader{Group: group, All: true})
}

func (c *Client) deleteDeadLetters(ctx context.Context, what string, header remoting.DeleteDeadLettersHeader) (int, error) {
	var total atomic.Int64 // over all attempts
	_, err := fanOut[bool]{
		what: what,
		ask: func(ctx context.Context, broker string) (deleted bool, _ error) {
			for header := header; ; {
				var answer remoting.DeleteDeadLettersReply
				frame := remoting.NewRequest(remoting.RequestDeleteDeadLetters, &header, nil)
				reply, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: frame, Changes: true})
				if err == nil {
					err = reply.Decode(&answer)
				}
				if err != nil && deleted {
					return true, link.MarkAmbiguous(err)
				}
				total.Add(int64(answer.Deleted))
				deleted, header.BeforeMillis = deleted || answer.Deleted > 0, answer.BeforeMillis
				if answer.Deleted == 0 || !header.All {
					return deleted, err
				}
			}
		},
		changed:    func(deleted bool) bool { return deleted },
		conclusive: func(bool) bool { return isOffsetID(header.ID) },
	}.run(ctx, c)
	return int(total.Load()), err
}
