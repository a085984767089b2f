package http

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// lookUp returns the oldest of a topic's messages that have a unique key or an offset id.
func (r *request) lookUp(topic, id string) (record.Record, error) {
	ask := r.findByKey(topic, id)
	position, isOffsetID := record.PositionOf(id)
	if isOffsetID {
		ask = r.recordAt(topic, position)
	}
	ctx, unlessMissing := fanout.WatchMissing(r.Context())
	answers, err := fanout.Call[[]record.Record]{
		Brokers: r.caller.BrokersWithMessages,
		Ask: func(ctx context.Context, broker string) ([]record.Record, error) {
			records, err := ask(ctx, broker)
			if errors.Is(err, outcome.ErrNotFound) {
				return nil, nil
			}
			return slices.DeleteFunc(records, func(r record.Record) bool { return !r.HasID(topic, id) }), err
		},
		Conclusive: func(found []record.Record) bool { return isOffsetID && len(found) > 0 },
	}.Run(ctx)
	if err != nil {
		return record.Record{}, err
	}
	found := merge.Concat(answers)
	if len(found) == 0 {
		return record.Record{}, unlessMissing(fanout.ErrNoMessage)
	}
	return slices.MinFunc(found, func(a, b record.Record) int {
		return cmp.Or(cmp.Compare(a.StoreMillis, b.StoreMillis), cmp.Compare(a.ID(), b.ID()))
	}), nil
}

// recordAt asks for the record at a position, if there is one.
func (r *request) recordAt(topic string, position int64) fanout.Ask[[]record.Record] {
	return func(ctx context.Context, broker string) ([]record.Record, error) {
		raw, err := forward.Ask(r.caller, core.GetRecord, core.RecordRequest{Topic: topic, Position: position})(ctx, broker)
		if transport.CodeOf(err) == transport.ReplySystemError { // the code for a position that holds none
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return record.DecodeAll(raw)
	}
}

// findByKey asks for the records with a key, also for those that do not fit one reply.
func (r *request) findByKey(topic, key string) fanout.Ask[[]record.Record] {
	ask := forward.Ask(r.caller, core.FindByKey, core.KeyRequest{Topic: topic, Key: key, MaxMessages: math.MaxInt32, UntilMillis: math.MaxInt64})
	return func(ctx context.Context, broker string) ([]record.Record, error) {
		reply, err := ask(ctx, broker)
		if err != nil {
			return nil, err
		}
		records, err := record.DecodeAll(reply.Records)
		if err != nil {
			return nil, err
		}
		for _, position := range reply.Omitted {
			more, err := r.recordAt(topic, position)(ctx, broker)
			if err != nil {
				return nil, err
			}
			records = append(records, more...)
		}
		return records, nil
	}
}
