package remoting

import (
	"github.com/tminusmq/tminus/transport"
)

// TopicConfig answers [RequestTopicConfig], which has a [TopicHeader].
type TopicConfig struct {
	Name        string         `json:"topicName"`
	ReadQueues  int32          `json:"readQueueNums"`
	WriteQueues int32          `json:"writeQueueNums"`
	Perm        transport.Perm `json:"perm"`
}

// TopicStats answers [RequestTopicStats], which has a [TopicHeader].
type TopicStats struct {
	Queues QueueTable[QueueStats]
}

// QueueStats describes the offsets that a queue holds: from Min, and below Max.
type QueueStats struct {
	Min        int64 `json:"minOffset"`
	Max        int64 `json:"maxOffset"`
	LastMillis int64 `json:"lastUpdateTimestamp"` // when the last message was stored, or 0
}

func (s TopicStats) encode() []byte            { return s.Queues.encodeWith(struct{}{}) }
func (s *TopicStats) decode(body []byte) error { return s.Queues.decodeWith(body, &struct{}{}) }

// RuntimeInfo answers [RequestRuntimeInfo] with figures about the node that was
// asked, under RocketMQ's names. mqadmin prints them as they come.
type RuntimeInfo struct {
	Table map[string]string `json:"table"`
}

// ConfigReply answers [RequestGetConfig], whose body is lines of key=value.
type ConfigReply struct{}

func (*ConfigReply) bind(b *binder) { bindConstant(b, "version", "{}") }
