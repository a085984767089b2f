package client

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Topics describes every topic, in order of name and without its queues. The
// groups' retry and dead-letter topics are among them.
func (c *Client) Topics(ctx context.Context) ([]transport.TopicReport, error) {
	results, err := listAll(ctx, c, "list the topics", remoting.RequestTopics, func(t transport.TopicReport) string { return t.Name })
	return merge.Topics(results), err
}

// Topic describes a topic and each of its queues. If there is no such topic,
// the error matches [ErrNotFound].
func (c *Client) Topic(ctx context.Context, topic string) (transport.TopicReport, error) {
	what := fmt.Sprintf("describe the topic %.130q", topic)
	if err := transport.CheckTopic(topic); err != nil {
		return transport.TopicReport{}, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	results, err := query[transport.TopicReport](ctx, c, what, remoting.RequestTopics, &remoting.OverviewHeader{Name: topic})
	return merge.Topic(results), err
}

// Life tells what has happened to the messages that have an ID, an OffsetID or
// a business key: when each was accepted, due and delivered, and what each consumer
// group has made of it. It returns the newest 64 at most; [Client.Search] has the rest.
// To find none is not an error.
//
// With an empty topic it asks the index of every topic that the user may see, of which
// there may then be 5,000.
// [Client.Lookup] of a life's Topic and OffsetID returns the message itself.
func (c *Client) Life(ctx context.Context, topic, idOrKey string) ([]transport.Life, error) {
	what := fmt.Sprintf("look for %.60q", idOrKey)
	results, err := query[[]transport.Life](ctx, c, what, remoting.RequestLife, &remoting.LifeHeader{Topic: topic, Word: idOrKey})
	return merge.Lives(results), err
}

// Search is [Client.Life] in pages. The cursor is empty for the first page, and then the
// Next of the page before. A page has up to limit lives: 64 if that is 0, and at most 1,000.
func (c *Client) Search(ctx context.Context, topic, idOrKey, cursor string, limit int) (transport.LifePage, error) {
	askPage := func(cursor string, limit int) fanout.Ask[transport.LifePage] {
		limit = min(max(limit, math.MinInt32), math.MaxInt32)
		return askJSON[transport.LifePage](c, remoting.RequestLife, &remoting.LifeHeader{Topic: topic, Word: idOrKey, Cursor: cursor, Limit: int32(limit)})
	}
	return run(ctx, c, fmt.Sprintf("look for %.60q", idOrKey), func(ctx context.Context) (transport.LifePage, error) {
		return fanout.Search(ctx, c.network.BrokersWithMessages, cursor, limit, askPage)
	})
}

// Forecast counts the pending messages of a topic, or of all if that is empty,
// that fall due in each of up to 120 steps from now. A step is a whole number of
// milliseconds. Messages in undecided transactions are left out.
//
// The broker counts up to 500,000 messages one by one. It estimates the rest
// from the size of its index, and marks the buckets for which it did.
func (c *Client) Forecast(ctx context.Context, topic string, step time.Duration, buckets int) (transport.Forecast, error) {
	const what = "forecast what falls due"
	if step < time.Millisecond || step%time.Millisecond != 0 || buckets < 1 || buckets > transport.MaxForecastBuckets {
		return transport.Forecast{}, describe(what, outcome.Refuse(ErrInvalid,
			"%d buckets of %s; give 1 to %d, of a whole number of milliseconds", buckets, step, transport.MaxForecastBuckets))
	}
	header := &remoting.ForecastHeader{Topic: topic, StepMillis: step.Milliseconds(), Buckets: int32(buckets)}
	results, err := query[transport.Forecast](ctx, c, what, remoting.RequestForecast, header)
	return merge.Forecast(results), err
}

// listAll gathers the pages of every Raft group's list, which is in order of name.
func listAll[T any](ctx context.Context, c *Client, what string, code transport.Code, name func(T) string) ([]merge.Answer[[]T], error) {
	return askAll(ctx, c, what, fanout.AllPages(name, func(last string) fanout.Ask[[]T] {
		return askJSON[[]T](c, code, &remoting.OverviewHeader{After: last})
	}))
}
