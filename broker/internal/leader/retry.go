package leader

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	defaultRetryLimit = 16

	// firstRetryLevel is 10 s in the default table. Each retry goes one level up.
	firstRetryLevel = 3
)

func retryLimit(asked *int32) int32 {
	if asked == nil || *asked < 0 {
		return defaultRetryLimit
	}
	return *asked
}

func invalid(err error) error { return transport.Errorf(transport.ReplyInvalidParameter, "%v", err) }

// sendBack copies a message that a consumer failed on to its group's retry
// topic, with a delay, or to its dead-letter topic.
func (c *call) sendBack() error {
	var h remoting.SendBackHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	if err := transport.CheckGroup(h.Group); err != nil {
		return invalid(err)
	}
	raw, err := c.recordAt(h.Position)
	if err != nil {
		return err
	}
	r, _, err := record.Decode(raw)
	if err != nil {
		return err
	}
	if r.Topic == transport.ScheduleTopic || r.Topic == transport.TimerTopic {
		return invalid(errors.New("that position holds a parked message, not a delivered one"))
	}

	properties := r.Properties.
		With(record.PropertyRetryTopic, cmp.Or(r.Properties.Get(record.PropertyRetryTopic), r.Topic)).
		With(record.PropertyOriginID, cmp.Or(r.Properties.Get(record.PropertyOriginID), r.ID()))
	level := cmp.Or(h.DelayLevel, firstRetryLevel+min(max(r.ReconsumeTimes, 0), command.MaxLevels))
	send := &command.Send{
		// A delivery is a record, so its position tells a repeat from a new failure.
		IdempotencyKey: "back " + strconv.FormatInt(h.Position, 10),
		SysFlag:        r.SysFlag & keptSysFlags,
		BornMillis:     r.BornMillis,
		BornHost:       r.BornHost,
		ReconsumeTimes: r.ReconsumeTimes + 1,
		Messages:       []command.Message{{Flag: r.Flag, Properties: properties, Body: r.Body, Delay: command.Delay{Level: level}}},
	}
	addressRetry(send, h.Group, level < 0 || r.ReconsumeTimes >= retryLimit(h.MaxReconsumeTimes))
	return c.store(send, c.acknowledge)
}

// routeFallback addresses a plain send to a retry topic, which is what Java
// consumers do when a send-back fails, and orderly ones do instead of it.
func (c *call) routeFallback(send *command.Send, group string, askedLimit *int32) (err error) {
	if err := transport.CheckGroup(group); err != nil {
		return invalid(err)
	}
	// The client has counted the failed delivery, unless it is an orderly
	// consumer of version 4. Those send only when they have given up.
	limit := retryLimit(askedLimit)
	exhausted := send.ReconsumeTimes > limit
	if send.ReconsumeTimes == limit {
		exhausted, err = c.state.View().HoldsLocks(group)
	}
	addressRetry(send, group, exhausted)
	return err
}

func addressRetry(send *command.Send, group string, exhausted bool) {
	send.Queue, send.CreateQueues = command.QueueID{Topic: transport.RetryPrefix + group, ID: -1}, 1
	if exhausted {
		send.Queue.Topic, send.Messages[0].Delay = transport.DeadLetterPrefix+group, command.Delay{}
	}
}
