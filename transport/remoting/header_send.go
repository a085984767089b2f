package remoting

import (
	"github.com/tminusmq/tminus/transport/record"
)

const idempotencyField = "tminusIdempotencyKey"

// SendHeader heads [RequestSend], [RequestSendCompact] and [RequestSendBatch].
// The last two spell its fields with single letters.
type SendHeader struct {
	ProducerGroup     string
	Topic             string
	Template          string // the topic to copy if Topic does not exist
	TemplateQueues    int32
	QueueID           int32 // negative lets the broker choose
	SysFlag           record.SysFlag
	BornMillis        int64
	Flag              int32
	Properties        record.Properties
	ReconsumeTimes    int32
	MaxReconsumeTimes *int32
	Batch             bool // the body is in the form of [record.AppendBatch]

	// IdempotencyKey is tminus's own. A send that repeats a recent key on the
	// same topic stores nothing, and gets the reply of the first.
	IdempotencyKey string
}

func (h *SendHeader) bind(b *binder) {
	name := func(long, letter string) string {
		if b.code == RequestSend || b.code == RequestReply || b.code == RequestPushReply {
			return long
		}
		return letter
	}
	bindText(b, name("producerGroup", "a"), &h.ProducerGroup, required)
	bindText(b, name("topic", "b"), &h.Topic, required)
	bindText(b, name("defaultTopic", "c"), &h.Template, required)
	bindInt(b, name("defaultTopicQueueNums", "d"), &h.TemplateQueues, required)
	bindInt(b, name("queueId", "e"), &h.QueueID, required)
	bindInt(b, name("sysFlag", "f"), &h.SysFlag, required)
	bindInt(b, name("bornTimestamp", "g"), &h.BornMillis, required)
	bindInt(b, name("flag", "h"), &h.Flag, required)
	bindText(b, name("properties", "i"), &h.Properties, optional)
	bindInt(b, name("reconsumeTimes", "j"), &h.ReconsumeTimes, optional)
	bindOmittable(b, name("maxReconsumeTimes", "l"), &h.MaxReconsumeTimes)
	bindBool(b, name("batch", "m"), &h.Batch)
	bindText(b, idempotencyField, &h.IdempotencyKey, optional)
}

// SendReply acknowledges a send.
type SendReply struct {
	MessageIDs   string // each a [record.MessageID], joined by commas
	UniqueKey    string // of the message, or of the batch; clients call it the transaction id
	QueueID      int32
	QueueOffset  int64  // of the first message; for a delayed one, where it is parked
	DueMillis    *int64 // tminus's own: when the first message is due, if it is delayed
	Replaced     *int32 // tminus's own: what [record.PropertyReplaceKey] cancelled, if it was set
	RecallHandle string // for a single delayed message
}

func (h *SendReply) bind(b *binder) {
	bindText(b, "msgId", &h.MessageIDs, required)
	bindInt(b, "queueId", &h.QueueID, required)
	bindInt(b, "queueOffset", &h.QueueOffset, required)
	bindText(b, "transactionId", &h.UniqueKey, optional)
	bindOmittable(b, "tminusDueMillis", &h.DueMillis)
	bindOmittable(b, "tminusReplaced", &h.Replaced)
	bindText(b, "recallHandle", &h.RecallHandle, optional)
	bindConstant(b, record.PropertyRegion, record.Region)
	bindConstant(b, record.PropertyTraceOn, "true")
}

// PushReplyHeader heads [RequestPushReply]. The body is that of the reply.
type PushReplyHeader struct {
	SendHeader
	BornHost, StoreHost string
	StoreMillis         int64
}

func (h *PushReplyHeader) bind(b *binder) {
	h.SendHeader.bind(b)
	bindText(b, "bornHost", &h.BornHost, required)
	bindText(b, "storeHost", &h.StoreHost, required)
	bindInt(b, "storeTimestamp", &h.StoreMillis, required)
}

// SendBackHeader heads [RequestSendBack], by which a consumer asks for a retry.
type SendBackHeader struct {
	Group             string
	Position          int64 // the [record.Record.Position] of the delivery that failed
	DelayLevel        int32 // 0 lets the broker choose; negative gives up at once
	MaxReconsumeTimes *int32
	OriginID          string
	OriginTopic       string
}

func (h *SendBackHeader) bind(b *binder) {
	bindText(b, "group", &h.Group, required)
	bindInt(b, "offset", &h.Position, required)
	bindInt(b, "delayLevel", &h.DelayLevel, required)
	bindOmittable(b, "maxReconsumeTimes", &h.MaxReconsumeTimes)
	bindText(b, "originMsgId", &h.OriginID, optional)
	bindText(b, "originTopic", &h.OriginTopic, optional)
}
