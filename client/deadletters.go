package client

import (
	"context"
	"fmt"
	"math"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/fanout"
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
	askPage := func(cursor string, limit int) fanout.Ask[transport.DeadLetterPage] {
		return askJSON[transport.DeadLetterPage](c, remoting.RequestDeadLetters, &remoting.DeadLettersHeader{Group: group, Cursor: cursor, Limit: int32(limit)})
	}
	return run(ctx, c, what, func(ctx context.Context) (transport.DeadLetterPage, error) {
		return fanout.DeadLetters(ctx, c.network.BrokersWithMessages, cursor, limit, askPage)
	})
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
	ask := func(ctx context.Context, broker string) (sent bool, _ error) {
		var answer remoting.ResendReply
		reply, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: frame, Changes: true})
		if err == nil {
			err = reply.Decode(&answer)
		}
		return !answer.Repeat, err
	}
	return run(ctx, c, fmt.Sprintf("send %.60q to %.130q again", id, group), func(ctx context.Context) (bool, error) {
		return fanout.ChangeLetter(ctx, c.network.BrokersWithMessages, id, ask)
	})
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
	begin := func(broker string) fanout.Step {
		header := header
		return func(ctx context.Context) (deleted int, more bool, _ error) {
			var answer remoting.DeleteDeadLettersReply
			frame := remoting.NewRequest(remoting.RequestDeleteDeadLetters, &header, nil)
			reply, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: frame, Changes: true})
			if err == nil {
				err = reply.Decode(&answer)
			}
			header.BeforeMillis = answer.BeforeMillis
			return int(answer.Deleted), header.All && answer.Deleted > 0, err
		}
	}
	return run(ctx, c, what, func(ctx context.Context) (int, error) {
		return fanout.InSteps(ctx, c.network.BrokersWithMessages, fanout.IsOffsetID(header.ID), begin)
	})
}
