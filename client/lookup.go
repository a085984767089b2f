package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/compression"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// maxLookupMessages is the most that RocketMQ returns for a key.
const maxLookupMessages = 64

// Lookup returns the message of a topic that has the given ID or OffsetID. If
// there is none, the error matches [ErrNotFound]. A message that is still
// pending is found only by its OffsetID, which [Client.LookupPending] gives.
func (c *Client) Lookup(ctx context.Context, topic, id string) (*Message, error) {
	frame := queryByKey(topic, id)
	if position, ok := record.PositionOf(id); ok {
		// The address within the id is not used: that node may be long gone.
		frame = viewMessage(topic, position)
	}
	what := fmt.Sprintf("look up %.60q in %.130q", id, topic)
	ctx, unlessMissing := fanout.WatchMissing(ctx)
	found, err := c.search(ctx, what, topic, frame, func(r *record.Record) bool { return r.HasID(topic, id) })
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, describe(what, unlessMissing(fanout.ErrNoMessage))
	}
	return found[0], nil
}

// LookupKey returns a topic's messages that have key among their [Keys], oldest
// first, and at most 64 from each broker name. To find none is not an error.
func (c *Client) LookupKey(ctx context.Context, topic, key string) ([]*Message, error) {
	what := fmt.Sprintf("look up the key %.60q in %.130q", key, topic)
	return c.search(ctx, what, topic, queryByKey(topic, key), func(r *record.Record) bool {
		// RocketMQ's index holds only hashes.
		return r.Topic == topic && slices.Contains(strings.Split(r.Properties.Get(record.PropertyKeys), " "), key)
	})
}

// withRealTopic returns a pending message's record as one of the topic that it is
// bound for, where it has no offset yet. Any other it returns as it is.
func withRealTopic(r *record.Record) *record.Record {
	topic := r.Properties.Get(record.PropertyRealTopic)
	queue, err := strconv.ParseInt(r.Properties.Get(record.PropertyRealQueue), 10, 32)
	if err != nil || topic == "" || topic == r.Topic {
		return r
	}
	bound := *r
	bound.Topic, bound.QueueID, bound.QueueOffset = topic, int32(queue), -1
	return &bound
}

func viewMessage(topic string, position int64) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestViewMessage, &remoting.ViewMessageHeader{Topic: topic, Position: position}, nil)
}

func queryByKey(topic, key string) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestQueryByKey, &remoting.QueryByKeyHeader{
		Topic: topic, Key: key, MaxMessages: maxLookupMessages, UntilMillis: math.MaxInt64,
	}, nil)
}

// search puts a request to each of a topic's brokers, and keeps what matches.
func (c *Client) search(ctx context.Context, what, topic string, frame *remoting.Frame, matches func(*record.Record) bool) ([]*Message, error) {
	if err := transport.CheckTopic(topic); err != nil {
		return nil, describe(what, outcome.Refuse(ErrInvalid, "%w", err))
	}
	results, err := run(ctx, c, what, fanout.Call[[]*Message]{
		Ask: func(ctx context.Context, broker string) ([]*Message, error) {
			return c.searchBroker(ctx, broker, topic, frame, matches)
		},
		Brokers: func(ctx context.Context) (fanout.BrokerList, error) {
			route, err := c.network.Route(ctx, topic)
			if err != nil {
				return fanout.BrokerList{}, err
			}
			return fanout.BrokerList{Up: route.Brokers, Down: route.Absent}, nil
		},
		Conclusive: func(found []*Message) bool { return len(found) > 0 && frame.Code == remoting.RequestViewMessage },
	}.Run)
	if err != nil {
		return nil, err
	}
	found := merge.Concat(results)
	slices.SortFunc(found, func(a, b *Message) int {
		return cmp.Or(a.Stored.Compare(b.Stored), cmp.Compare(a.OffsetID, b.OffsetID))
	})
	return slices.CompactFunc(found, func(a, b *Message) bool { return a.OffsetID == b.OffsetID }), nil
}

// fetchRecords returns all that a view or a query finds in one Raft group.
func (c *Client) fetchRecords(ctx context.Context, broker, topic string, frame *remoting.Frame) ([]record.Record, error) {
	reply, err := c.session.Try(ctx, link.Request{Broker: broker, Frame: frame})
	isView := frame.Code == remoting.RequestViewMessage
	// For a position that holds no record, the protocol has only "system error".
	if errors.Is(err, ErrNotFound) || isView && link.HasCode(err, transport.ReplySystemError) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	records, err := record.DecodeAll(reply.Body)
	if err != nil || isView {
		return records, err
	}
	var header remoting.PartialQueryReply
	if err := reply.Decode(&header); err != nil {
		return nil, err
	}
	for _, position := range header.Omitted {
		more, err := c.fetchRecords(ctx, broker, topic, viewMessage(topic, position))
		if err != nil {
			return nil, err
		}
		records = append(records, more...)
	}
	return records, nil
}

func (c *Client) searchBroker(ctx context.Context, broker, topic string, frame *remoting.Frame, matches func(*record.Record) bool) ([]*Message, error) {
	records, err := c.fetchRecords(ctx, broker, topic, frame)
	if err != nil {
		return nil, err
	}
	var messages []*Message
	for i := range records {
		if r := &records[i]; matches(r) {
			body, err := compression.Body(r, compression.MaxBodyBytes)
			if err != nil {
				return nil, err
			}
			messages = append(messages, messageOf(withRealTopic(r), broker, body))
		}
	}
	return messages, nil
}
