package core

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm/command"
)

// maxFlows bounds the memory of the counts to about 50 MiB. Flows past it are not counted.
const maxFlows = 50_000

// Direction is which way messages flow.
type Direction int

// The directions.
const (
	FlowIn   Direction = iota // accepted for a topic, whenever they are due
	FlowOut                   // handed to a group
	FlowBack                  // sent back by a group, for a retry
)

// FlowKey names a flow. Without a topic, it is that of the whole Raft group.
type FlowKey struct {
	Direction Direction
	GroupTopic
}

// FlowReply has a flow's sums over each of the [metrics.FlowSpans].
type FlowReply [len(metrics.FlowSpans)]metrics.FlowSum

// flows are counted in memory, so each leader starts from zero.
type flows struct {
	since time.Time
	byKey sync.Map // of *metrics.Flow, by FlowKey
	count atomic.Int64
}

func (f *flows) add(key FlowKey, messages, bytes int) {
	now := time.Now()
	for _, key := range [...]FlowKey{{Direction: key.Direction}, key} {
		flow, known := f.byKey.Load(key)
		if !known {
			if f.count.Load() >= maxFlows && key.Topic != "" {
				return
			}
			// The names may be parts of a large request, which must not be kept for their sake.
			key.Group, key.Topic = strings.Clone(key.Group), strings.Clone(key.Topic)
			if flow, known = f.byKey.LoadOrStore(key, new(metrics.Flow)); !known {
				f.count.Add(1)
			}
		}
		flow.(*metrics.Flow).Add(now, messages, bytes)
	}
}

// countIn counts the messages of a send that has been stored.
func (l *leader) countIn(send *command.Send) {
	bytes := 0
	for _, m := range send.Messages {
		bytes += len(m.Body) + len(m.Properties)
	}
	l.meter.Accepted(len(send.Messages))
	l.flows.add(FlowKey{FlowIn, GroupTopic{Topic: send.Queue.Topic}}, len(send.Messages), bytes)
}

func (l *leader) forgetIdleFlows() error {
	for key, flow := range l.flows.byKey.Range {
		if sums := flow.(*metrics.Flow).Sums(time.Now(), l.flows.since); sums[len(sums)-1].Messages == 0 {
			l.flows.byKey.Delete(key)
			l.flows.count.Add(-1)
		}
	}
	return nil
}

// GetFlow returns what this leader has counted of a flow.
var GetFlow = declare(Spec{Name: "get flow", Class: Repeatable}, monitors, inline((*call).getFlow))

func (c *call) getFlow(key FlowKey) (FlowReply, error) {
	flow, known := c.flows.byKey.Load(key)
	if !known {
		flow = new(metrics.Flow)
	}
	return flow.(*metrics.Flow).Sums(time.Now(), c.flows.since), nil
}
