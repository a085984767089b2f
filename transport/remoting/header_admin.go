package remoting

import (
	"github.com/tminusmq/tminus/transport"
)

// TopicHeader heads [RequestRoute], [RequestDeleteTopic] and [RequestDeleteRoute].
type TopicHeader struct {
	Topic string
}

func (h *TopicHeader) bind(b *binder) { bindText(b, "topic", &h.Topic, required) }

// UpdateTopicHeader heads [RequestUpdateTopic], which creates or changes a topic.
type UpdateTopicHeader struct {
	Topic       string
	ReadQueues  int32
	WriteQueues int32
	Perm        transport.Perm

	// These make the values above count only for a new topic. RocketMQ ignores them.
	KeepQueues, KeepPerm bool

	// These are RocketMQ's alone.
	FilterType string // empty for [SingleTag]
	SysFlag    int32
	Ordered    bool
	Attributes string // as in "+name=value,-name"
}

func (h *UpdateTopicHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, required)
	bindInt(b, "readQueueNums", &h.ReadQueues, required)
	bindInt(b, "writeQueueNums", &h.WriteQueues, required)
	bindInt(b, "perm", &h.Perm, required)
	bindBool(b, "keepQueues", &h.KeepQueues)
	bindBool(b, "keepPerm", &h.KeepPerm)
	bindConstant(b, "defaultTopic", transport.TemplateTopic)
	if b.decoding || h.FilterType != "" {
		bindText(b, "topicFilterType", &h.FilterType, optional)
	} else {
		bindConstant(b, "topicFilterType", SingleTag)
	}
	bindInt(b, "topicSysFlag", &h.SysFlag, optional)
	bindBool(b, "order", &h.Ordered)
	bindText(b, "attributes", &h.Attributes, optional)
}

// SingleTag is the usual [UpdateTopicHeader.FilterType].
const SingleTag = "SINGLE_TAG"

// ViewMessageHeader heads [RequestViewMessage]. The reply's body is one record.
type ViewMessageHeader struct {
	Position int64
	Topic    string
}

func (h *ViewMessageHeader) bind(b *binder) {
	bindInt(b, "offset", &h.Position, required)
	bindText(b, "topic", &h.Topic, optional)
}

// QueryByKeyHeader heads [RequestQueryByKey]. The reply's body is records.
type QueryByKeyHeader struct {
	Topic       string
	Key         string // a unique key, or one word of a message's keys
	MaxMessages int32
	FromMillis  int64
	UntilMillis int64
}

func (h *QueryByKeyHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, required)
	bindText(b, "key", &h.Key, required)
	bindInt(b, "maxNum", &h.MaxMessages, required)
	bindInt(b, "beginTimestamp", &h.FromMillis, required)
	bindInt(b, "endTimestamp", &h.UntilMillis, required)
}

// QueryByKeyReply says how far the key index reaches.
type QueryByKeyReply struct {
	IndexedMillis   int64
	IndexedPosition int64
}

func (h *QueryByKeyReply) bind(b *binder) {
	bindInt(b, "indexLastUpdateTimestamp", &h.IndexedMillis, required)
	bindInt(b, "indexLastUpdatePhyoffset", &h.IndexedPosition, required)
}

// DrainHeader heads [RequestDrain], which concerns the node that receives it.
type DrainHeader struct {
	Cancel bool // put the node back into service
}

func (h *DrainHeader) bind(b *binder) { bindBool(b, "cancel", &h.Cancel) }

// RemoveNodeHeader heads [RequestRemoveNode].
type RemoveNodeHeader struct {
	NodeID string
}

func (h *RemoveNodeHeader) bind(b *binder) { bindText(b, "nodeId", &h.NodeID, required) }
