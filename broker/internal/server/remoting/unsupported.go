package remoting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// RocketMQ's tools can set more of a topic or a group than tminus has. Such a field
// is accepted only with a value that holds anyway, so that "done" is true.

// unless returns nil if a field's value holds, and otherwise the refusal of its request.
func unless(holds bool, field string, value any, reason string) error {
	if holds {
		return nil
	}
	return transport.Errorf(transport.ReplyInvalidParameter, "nothing was changed, since tminus does not support %.60s=%.60s: %s", field, fmt.Sprint(value), reason)
}

const noCounterpart = "it has no such setting"

func checkTopicFields(h *wire.UpdateTopicHeader) error {
	err := cmp.Or(
		unless(!h.Ordered, "order", h.Ordered, "each queue keeps its order without it, through a failover too"),
		unless(h.FilterType == "" || h.FilterType == wire.SingleTag, "topicFilterType", h.FilterType, "a message has one tag"),
		unless(h.SysFlag == 0, "topicSysFlag", h.SysFlag, "it has no units"),
	)
	for attribute := range strings.SplitSeq(h.Attributes, ",") {
		name, value, _ := strings.Cut(attribute, "=")
		err = cmp.Or(err, checkTopicAttribute(name, value))
	}
	return err
}

func checkTopicAttribute(name, value string) error {
	switch name {
	case "+message.type": // every topic takes all of these
		types := []string{"UNSPECIFIED", "NORMAL", "FIFO", "DELAY", "TRANSACTION", "MIXED"}
		return unless(slices.Contains(types, value), name, value, "the types are "+strings.Join(types, ", "))
	case "+queue.type":
		return unless(value == "SimpleCQ", name, value, "it has one kind of queue")
	case "+cleanup.policy":
		return unless(value == "DELETE", name, value, "it does not compact topics by key")
	case "+reserve.time":
		return unless(value == "-1", name, value, `use "tminus topic max-age"`)
	}
	return unless(name == "" || strings.HasPrefix(name, "-"), name, value, noCounterpart)
}

func checkGroupFields(g wire.GroupUpdate) error {
	const (
		leaderServes            = "the leader answers every pull"
		dashboardTimeoutMinutes = 10 // which its form for a new group sends, and has no field for
	)
	usual := wire.DefaultGroupUpdate()
	err := cmp.Or(
		unless(g.RetryQueues == usual.RetryQueues, "retryQueueNums", g.RetryQueues, "a retry topic has one queue, and retryMaxTimes limits retries"),
		unless(g.BrokerID == usual.BrokerID, "brokerId", g.BrokerID, leaderServes),
		unless(g.SlowBrokerID == usual.SlowBrokerID || g.SlowBrokerID == 0, "whichBrokerWhenConsumeSlowly", g.SlowBrokerID, leaderServes),
		unless(g.Notify, "notifyConsumerIdsChangedEnable", g.Notify, "members are always told of a change"),
		unless(g.SysFlag == usual.SysFlag, "groupSysFlag", g.SysFlag, noCounterpart),
		unless(g.TimeoutMinutes == usual.TimeoutMinutes || g.TimeoutMinutes == dashboardTimeoutMinutes,
			"consumeTimeoutMinute", g.TimeoutMinutes, "set the timeout in the consumer"),
		unless(len(g.Subscriptions) == 0, "subscriptionDataSet", "[...]", "each consumer brings its own subscriptions"),
	)
	for name, value := range g.Attributes {
		err = cmp.Or(err, unless(strings.HasPrefix(name, "-"), name, value, noCounterpart))
	}
	return err
}
