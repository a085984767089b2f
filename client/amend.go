package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/compose"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Selector says which of a topic's delayed messages to cancel or move.
type Selector struct {
	id, key string
}

// ByID selects the message that has the given [Receipt.ID] or [Receipt.OffsetID].
func ByID(id string) Selector { return Selector{id: id} }

// ByKey selects all pending messages that have key among their [Keys]. Up to 1,000
// are changed in one step, and more as by [Client.CancelAll].
func ByKey(key string) Selector { return Selector{key: key} }

// String names the selection, for people to read.
func (s Selector) String() string {
	if s.key != "" {
		return fmt.Sprintf("the key %.60q", s.key)
	}
	return fmt.Sprintf("the id %.60q", s.id)
}

func (s Selector) check() error {
	switch {
	case s.key != "":
		return compose.CheckKey(s.key)
	case s.id == "":
		return errors.New("no message is named; give an id or a key that is not empty")
	default:
		return nil
	}
}

// Cancel cancels pending messages, and returns how many. Its answer is final:
//
//   - nil: they will never be delivered. The count is 0 if the message had been
//     cancelled before, so it is safe to repeat the call.
//   - [ErrTooLate]: the message has been delivered, once.
//   - [ErrNotFound]: there never was one, or it ended longer ago than retention.
//
// If no message of a key is pending, the answer is about the last one that was.
// A message that was sent with no delay or time at all is known only by its id.
//
// Every Raft group is asked. While one is down, the others do their part, but the
// call fails with [ErrUnavailable]: that group may hold another message with the
// key, or a stock producer's resend with the id. Only an OffsetID needs no more
// than the group that holds it.
func (c *Client) Cancel(ctx context.Context, topic string, which Selector) (int, error) {
	what := fmt.Sprintf("cancel %s in %.130q", which, topic)
	reply, err := c.amend(ctx, what, remoting.RequestCancel, topic, which, remoting.AmendHeader{})
	if errors.Is(err, ErrCancelled) {
		return 0, nil
	}
	return reply.Changed, err
}

// Moved acknowledges a [Client.Move].
type Moved struct {
	Count int       // of the messages that were moved; at least 1
	Due   time.Time // when they are due now, by the broker's clock
}

// Move gives pending messages another due time, earlier or later. After(0)
// delivers them at once. They keep their ids, and are not delivered at their
// old time. The answer is final, as that of [Client.Cancel] is: nil,
// [ErrTooLate], [ErrCancelled] or [ErrNotFound].
func (c *Client) Move(ctx context.Context, topic string, which Selector, to When) (Moved, error) {
	what := fmt.Sprintf("move %s in %.130q", which, topic)
	if to == nil {
		return Moved{}, describe(what, outcome.Refuse(ErrInvalid, "no time is given; use After or At"))
	}
	var header remoting.AmendHeader
	var err error
	if header.AfterMillis, header.AtMillis, err = to.millis(); err != nil {
		return Moved{}, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	reply, err := c.amend(ctx, what, remoting.RequestMove, topic, which, header)
	if err != nil {
		return Moved{}, err
	}
	return Moved{Count: reply.Changed, Due: reply.Due}, nil
}

// amend carries out a cancel or a move. It fails unless that changed something.
func (c *Client) amend(ctx context.Context, what string, code transport.Code, topic string, which Selector, header remoting.AmendHeader) (fanout.Amended, error) {
	if err := errors.Join(transport.CheckTopic(topic), which.check()); err != nil {
		return fanout.Amended{}, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	header.Selector = remoting.Selector{Topic: topic, ID: which.id, Key: which.key}
	header.IdempotencyKey = rand.Text()
	return run(ctx, c, what, fanout.Amend{
		Brokers: c.network.BrokersWithMessages, ID: which.id,
		Ask:        c.askAmend(remoting.NewRequest(code, &header, nil)),
		LivesOfKey: askJSON[[]transport.Life](c, remoting.RequestLife, &remoting.LifeHeader{Topic: topic, Word: which.key}),
	}.Run)
}

func (c *Client) askAmend(frame *remoting.Frame) fanout.Ask[fanout.Amended] {
	return func(ctx context.Context, broker string) (fanout.Amended, error) {
		reply, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: frame, Changes: true})
		if err != nil {
			return fanout.Amended{}, err
		}
		var answer remoting.AmendReply
		if err := reply.Decode(&answer); err != nil {
			return fanout.Amended{}, outcome.MarkAmbiguous(fmt.Errorf("the broker's answer is unreadable: %s", err.Error()))
		}
		return fanout.Amended{Changed: int(answer.Changed), State: answer.State, Due: time.UnixMilli(answer.DueMillis)}, nil
	}
}
