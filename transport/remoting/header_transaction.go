package remoting

import (
	"github.com/tminusmq/tminus/transport/record"
)

// EndTransactionHeader heads [RequestEndTransaction].
type EndTransactionHeader struct {
	ProducerGroup string
	Position      int64          // from the half message's id
	Decision      record.SysFlag // [record.FlagCommitted], [record.FlagRolledBack], or 0 for "not known yet"
}

func (h *EndTransactionHeader) bind(b *binder) {
	bindText(b, "producerGroup", &h.ProducerGroup, required)
	bindInt(b, "commitLogOffset", &h.Position, required)
	bindInt(b, "commitOrRollback", &h.Decision, required)
}

// CheckTransactionHeader heads [RequestCheckTransaction]. The body is the half
// message, as a record of its real topic.
type CheckTransactionHeader struct {
	Topic     string
	Position  int64
	UniqueKey string
	OffsetID  string
}

func (h *CheckTransactionHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, optional)
	bindInt(b, "commitLogOffset", &h.Position, required)
	bindText(b, "msgId", &h.UniqueKey, optional)
	bindText(b, "offsetMsgId", &h.OffsetID, optional)
	bindConstant(b, "transactionId", h.UniqueKey)
	bindConstant(b, "tranStateTableOffset", "0")
}
