package core

import (
	"cmp"
	"strconv"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// firstRetryLevel is 10 s in the default table. Each retry goes one level up.
const firstRetryLevel = 3

func retryLimit(policy command.Policy, asked *int32) int32 {
	if policy.LimitsPulls {
		return policy.MaxRetries
	}
	if asked == nil || *asked < 0 {
		return command.DefaultRetries
	}
	return *asked
}

// SendBackRequest names a delivery that a consumer has failed on.
type SendBackRequest struct {
	Group             string
	Position          int64
	DelayLevel        int32 // 0 lets the broker choose; negative gives up at once
	MaxReconsumeTimes *int32
}

// SendBack copies a message to its group's retry topic, with a delay, or to its dead-letter topic.
var SendBack = declare(Spec{Name: "send back", Class: Idempotent, Metric: metrics.Send},
	func(u *auth.User, back SendBackRequest) error { return u.MayJoin(back.Group) }, (*call).sendBack)

func (c *call) sendBack(back SendBackRequest, _ *None) error {
	if err := checkGroup(back.Group); err != nil {
		return err
	}
	raw, err := c.recordAt(back.Position, (*auth.User).MayRead)
	if err != nil {
		return err
	}
	r, _, err := record.Decode(raw)
	if err != nil {
		return err
	}
	if isParked(&r) {
		return invalidf("that position holds a parked message, not a delivered one")
	}

	policy, err := c.state.View().Policy(back.Group)
	if err != nil {
		return err
	}

	properties := r.Properties.
		With(record.PropertyRetryTopic, cmp.Or(r.Properties.Get(record.PropertyRetryTopic), r.Topic)).
		With(record.PropertyOriginID, cmp.Or(r.Properties.Get(record.PropertyOriginID), r.ID()))
	delay := command.Delay{Level: cmp.Or(back.DelayLevel, firstRetryLevel+min(max(r.ReconsumeTimes, 0), command.MaxLevels))}
	if back.DelayLevel == 0 && len(policy.Delays) > 0 {
		delay = command.Delay{After: policy.Delays.After(r.ReconsumeTimes + 1)}
	}
	send := &command.Send{
		// A delivery is a record, so its position tells a repeat from a new failure.
		IdempotencyKey: "back " + strconv.FormatInt(back.Position, 10),
		SysFlag:        r.SysFlag & keptSysFlags,
		BornMillis:     r.BornMillis,
		BornHost:       r.BornHost,
		ReconsumeTimes: r.ReconsumeTimes + 1,
		Messages:       []command.Message{{Flag: r.Flag, Properties: properties, Body: r.Body, Delay: delay}},
	}
	addressRetry(send, back.Group, back.DelayLevel < 0 || r.ReconsumeTimes >= retryLimit(policy, back.MaxReconsumeTimes))
	if err := c.checkRoom(); err != nil {
		return err
	}
	return c.propose(send, func(command.Result) error {
		c.flows.add(FlowKey{FlowBack, GroupTopic{back.Group, properties.Get(record.PropertyRetryTopic)}}, 1, len(raw))
		return nil
	})
}

// routeFallback addresses a plain send to a retry topic, which is what Java
// consumers do when a send-back fails, and orderly ones do instead of it.
func (c *call) routeFallback(send *command.Send, group string, askedLimit *int32) error {
	if err := checkGroup(group); err != nil {
		return err
	}
	policy, err := c.state.View().Policy(group)
	orderly, locksErr := c.state.View().HoldsLocks(group)
	if err := cmp.Or(err, locksErr); err != nil {
		return err
	}
	if orderly {
		policy = command.DefaultPolicy() // it has retried in place, by its own rules
	}
	if len(policy.Delays) > 0 {
		send.Messages[0].Delay = command.Delay{After: policy.Delays.After(send.ReconsumeTimes)}
	}
	// The client has counted the failed delivery, unless it is an orderly
	// consumer of version 4. Those send only when they have given up.
	limit := retryLimit(policy, askedLimit)
	addressRetry(send, group, send.ReconsumeTimes > limit || orderly && send.ReconsumeTimes == limit)
	return nil
}

func addressRetry(send *command.Send, group string, exhausted bool) {
	send.Queue, send.CreateQueues = command.QueueID{Topic: transport.RetryPrefix + group, ID: -1}, 1
	if exhausted {
		send.Queue.Topic, send.Messages[0].Delay = transport.DeadLetterPrefix+group, command.Delay{}
	}
}
