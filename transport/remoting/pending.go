package remoting

import (
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// Selector picks delayed messages of one topic. At most one of ID and Key is set.
type Selector struct {
	Topic string
	ID    string // a unique key, or the [record.MessageID] that the send returned
	Key   string // a business key
}

func (h *Selector) bind(b *binder) {
	bindText(b, "topic", &h.Topic, required)
	bindText(b, "id", &h.ID, optional)
	bindText(b, "key", &h.Key, optional)
}

// AmendHeader heads [RequestCancel] and [RequestMove], which need an ID or a Key.
type AmendHeader struct {
	Selector

	// A move's new time: AfterMillis from now by the broker's clock, else the
	// Unix time AtMillis, else now.
	AfterMillis int64
	AtMillis    int64

	// IdempotencyKey makes a repeat change nothing and get the first answer.
	IdempotencyKey string
}

func (h *AmendHeader) bind(b *binder) {
	h.Selector.bind(b)
	bindInt(b, "afterMillis", &h.AfterMillis, optional)
	bindInt(b, "atMillis", &h.AtMillis, optional)
	bindText(b, idempotencyField, &h.IdempotencyKey, optional)
}

// AmendReply answers [RequestCancel] and [RequestMove], always with success.
type AmendReply struct {
	// Changed counts the messages that were pending, and are now cancelled or moved.
	Changed int32
	// State is theirs now. If there were none, it is that of the latest message
	// with that id or key: StateDelivered means that the request came too late.
	State transport.State
	// DueMillis is when moved messages are due.
	DueMillis int64
}

func (h *AmendReply) bind(b *binder) {
	bindInt(b, "changed", &h.Changed, required)
	bindText(b, "state", &h.State, required)
	bindInt(b, "dueMillis", &h.DueMillis, optional)
}

// PendingHeader heads [RequestListPending] and [RequestCountPending]. Both are
// answered with a [transport.PendingPage].
type PendingHeader struct {
	Selector
	FromMillis  int64  // due at or after this Unix time
	UntilMillis int64  // and before this one, unless it is 0
	Limit       int32  // of one page: 100 if it is 0, and at most 1000
	Cursor      string // the Next of the page before

	// These are for [RequestListPending] only. With the first two, any page may be empty.
	KeyPrefix string
	Tag       string
	CountOnly bool // a page has a count in the place of its messages
}

func (h *PendingHeader) bind(b *binder) {
	h.Selector.bind(b)
	bindInt(b, "fromMillis", &h.FromMillis, optional)
	bindInt(b, "untilMillis", &h.UntilMillis, optional)
	bindInt(b, "limit", &h.Limit, optional)
	bindText(b, "cursor", &h.Cursor, optional)
	bindText(b, "keyPrefix", &h.KeyPrefix, optional)
	bindText(b, "tag", &h.Tag, optional)
	bindBool(b, "countOnly", &h.CountOnly)
}

// RecallHeader heads [RequestRecall], by which RocketMQ 5 clients cancel.
type RecallHeader struct {
	Topic  string
	Handle string // from the send's reply
}

func (h *RecallHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, required)
	bindText(b, "recallHandle", &h.Handle, required)
}

// RecallReply names the message that was recalled.
type RecallReply struct {
	UniqueKey string
}

func (h *RecallReply) bind(b *binder) {
	bindText(b, "msgId", &h.UniqueKey, required)
	bindConstant(b, record.PropertyRegion, record.Region)
}
