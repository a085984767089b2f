package remoting

import (
	"strings"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

func systemTopics(r *request) { callLocally(r, core.SystemTopics, core.None{}, asTopicList) }

func asTopicConfigs(r *request, topics []core.TopicConfig) {
	all := wire.TopicConfigs{Topics: make(map[string]wire.TopicConfig, len(topics))}
	for _, t := range topics {
		all.Topics[t.Name] = wire.TopicConfig(t)
	}
	asJSON(r, all)
}

func producerConnections(r *request, h *wire.ProducerGroupHeader) {
	call(r, core.ListProducers, h.Group, func(r *request, byGroup map[string][]core.Connection) {
		if len(byGroup[h.Group]) == 0 {
			r.fail(transport.Errorf(transport.ReplySystemError, "the producer group %.130q has no client online", h.Group))
			return
		}
		asJSON(r, wire.ProducerConnections{Connections: wireConnections(byGroup[h.Group])})
	})
}

func asProducers(r *request, byGroup map[string][]core.Connection) {
	all, now := wire.Producers{ByGroup: make(map[string][]wire.ProducerClient, len(byGroup))}, time.Now().UnixMilli()
	for group, connections := range byGroup {
		for _, c := range connections {
			all.ByGroup[group] = append(all.ByGroup[group],
				wire.ProducerClient{ClientID: c.ClientID, Address: c.Address, SeenMillis: now, Library: libraryOf(c)})
		}
	}
	asJSON(r, all)
}

func consumerStatus(r *request, h *wire.RunningInfoHeader) {
	call(r, core.ConsumerStatus, core.StatusRequest{Membership: core.Membership{Group: h.Group, ClientID: h.ClientID}, WithStacks: h.WithStacks}, asBytes)
}

func consumeNow(r *request, h *wire.ConsumeNowHeader) {
	position, isOffsetID := record.PositionOf(h.OffsetID)
	if !isOffsetID {
		r.refuse(transport.Errorf(transport.ReplyInvalidParameter, "%.70q is not a message's offset id", h.OffsetID))
		return
	}
	call(r, core.ConsumeNow, core.ConsumeNowRequest{Membership: core.Membership{Group: h.Group, ClientID: h.ClientID}, Position: position}, asBytes)
}

func asAllConsumeStats(r *request, byGroup map[string]core.ProgressReply) {
	all := wire.AllConsumeStats{Groups: make(map[string]wire.ConsumeStats, len(byGroup))}
	for group, progress := range byGroup {
		all.Groups[group] = r.wireProgress(progress)
	}
	asJSON(r, all)
}

// statistics are those that RocketMQ's tools ask for, by its names.
var statistics = map[string]struct {
	direction         core.Direction
	ofBroker, inBytes bool
}{
	"BROKER_PUT_NUMS": {direction: core.FlowIn, ofBroker: true},
	"BROKER_GET_NUMS": {direction: core.FlowOut, ofBroker: true},
	"TOPIC_PUT_NUMS":  {direction: core.FlowIn},
	"TOPIC_PUT_SIZE":  {direction: core.FlowIn, inBytes: true},
	"GROUP_GET_NUMS":  {direction: core.FlowOut},
	"GROUP_GET_SIZE":  {direction: core.FlowOut, inBytes: true},
	"SNDBCK_PUT_NUMS": {direction: core.FlowBack},
}

func stats(r *request, h *wire.StatsHeader) {
	// Tools add up what each broker name says, and take this code for "nothing to count".
	if _, isStandby := r.standby(); isStandby {
		r.refuse(transport.Errorf(transport.ReplySystemError, "this node is the standby; the leader has the counts"))
		return
	}
	statistic, known := statistics[h.Name]
	if !known {
		r.refuse(transport.Errorf(transport.ReplySystemError, "tminus does not count %.40q", h.Name))
		return
	}
	key := core.FlowKey{Direction: statistic.direction}
	if !statistic.ofBroker {
		key.Topic, key.Group, _ = strings.Cut(h.Key, "@")
	}
	call(r, core.GetFlow, key, func(r *request, flow core.FlowReply) {
		var sums [len(flow)]wire.StatsSum
		for i, counted := range flow {
			sums[i].Sum = counted.Messages
			if statistic.inBytes {
				sums[i].Sum = counted.Bytes
			}
			sums[i].PerSecond = float64(sums[i].Sum) / max(counted.Covered, time.Second).Seconds()
		}
		asJSON(r, wire.Stats{Minute: sums[0], Hour: sums[1], Day: sums[2]})
	})
}
