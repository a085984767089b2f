package consume

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/client/internal/produce"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// firstRetryLevel is the delay level of a message's first retry.
const firstRetryLevel = 3

// sendBack has the broker bring a message back later or, if dead, keep it as a
// dead letter. It tries until that is done or the reader stops.
func (p *readPass) sendBack(r *record.Record, dead bool) (done bool) {
	ctx := context.WithoutCancel(p.reading)
	for failures := 0; p.lease.valid(); failures++ {
		_, err := p.do(ctx, p.sendBackRequest(r, dead))
		if err != nil && !errors.Is(err, outcome.ErrUnavailable) {
			// Retention may have removed the original while we held it.
			_, err = p.do(ctx, p.resendRequest(r, dead))
		}
		if err == nil {
			return true
		}
		p.report(p.reading, "cannot hand a failed message back to the broker", err)
		if !ctxtime.Sleep(p.reading, outcome.Backoff(failures, firstRetryPause, longestRetryPause)) {
			break
		}
	}
	return false
}

func (p *readPass) sendBackRequest(r *record.Record, dead bool) link.Request {
	header := remoting.SendBackHeader{
		Group: p.Group, Position: r.Position, MaxReconsumeTimes: &p.MaxRetries,
		OriginID:    cmp.Or(r.Properties.Get(record.PropertyUniqueKey), r.ID()),
		OriginTopic: originTopic(r),
	}
	if dead {
		header.DelayLevel = -1
	}
	return link.Request{Broker: p.queue.Broker, Changes: true, Frame: remoting.NewRequest(remoting.RequestSendBack, &header, nil)}
}

// resendRequest is the stock clients' fallback: a plain send of our own copy
// to the retry topic, which the broker diverts if its retries are used up.
func (p *readPass) resendRequest(r *record.Record, dead bool) link.Request {
	properties := r.Properties.
		With(record.PropertyRetryTopic, originTopic(r)).
		With(record.PropertyOriginID, cmp.Or(r.Properties.Get(record.PropertyOriginID), r.ID())).
		With(record.PropertyDelayLevel, strconv.Itoa(firstRetryLevel+int(r.ReconsumeTimes))).
		Without(record.PropertyTransaction)
	limit := p.MaxRetries
	if dead {
		limit = 0
	}
	return link.Request{Broker: p.queue.Broker, Changes: true, Frame: remoting.NewRequest(remoting.RequestSendCompact, &remoting.SendHeader{
		ProducerGroup:     produce.Group,
		Topic:             p.retryTopic(),
		Template:          transport.TemplateTopic,
		TemplateQueues:    1,
		QueueID:           -1,
		SysFlag:           r.SysFlag & (record.FlagCompressed | record.FlagCodec),
		BornMillis:        r.BornMillis,
		Flag:              r.Flag,
		Properties:        properties,
		ReconsumeTimes:    r.ReconsumeTimes + 1,
		MaxReconsumeTimes: &limit,
		IdempotencyKey:    "resend-" + strconv.FormatInt(r.Position, 10),
	}, r.Body)}
}

func originTopic(r *record.Record) string {
	return cmp.Or(r.Properties.Get(record.PropertyRetryTopic), r.Topic)
}
