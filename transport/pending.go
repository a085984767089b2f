package transport

import "time"

// Selector picks delayed messages of one topic. At most one of ID and Key is set.
type Selector struct {
	Topic string
	ID    string // a unique key, or the [MessageID] that the send returned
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

// State is what has become of a delayed message.
type State string

// The states of a delayed message. The last three are final.
const (
	StatePending   State = "pending"
	StateUndecided State = "undecided" // its transaction is neither committed nor rolled back
	StateDelivered State = "delivered"
	StateCancelled State = "cancelled"
	StateNotFound  State = "not found" // never sent, or its end is older than retention
)

// AmendReply answers [RequestCancel] and [RequestMove], always with success.
type AmendReply struct {
	// Changed counts the messages that were pending, and are now cancelled or moved.
	Changed int32
	// State is theirs now. If there were none, it is that of the latest message
	// with that id or key: StateDelivered means that the request came too late.
	State State
	// DueMillis is when moved messages are due.
	DueMillis int64
}

func (h *AmendReply) bind(b *binder) {
	bindInt(b, "changed", &h.Changed, required)
	bindText(b, "state", &h.State, required)
	bindInt(b, "dueMillis", &h.DueMillis, optional)
}

// PendingHeader heads [RequestListPending] and [RequestCountPending]. Both are
// answered with a [PendingPage].
type PendingHeader struct {
	Selector
	FromMillis  int64  // due at or after this Unix time
	UntilMillis int64  // and before this one, unless it is 0
	Limit       int32  // of one page: 100 if it is 0, and at most 1000
	Cursor      string // the Next of the page before
}

func (h *PendingHeader) bind(b *binder) {
	h.Selector.bind(b)
	bindInt(b, "fromMillis", &h.FromMillis, optional)
	bindInt(b, "untilMillis", &h.UntilMillis, optional)
	bindInt(b, "limit", &h.Limit, optional)
	bindText(b, "cursor", &h.Cursor, optional)
}

// PendingPage is part of a topic's pending messages, in order of due time.
type PendingPage struct {
	Messages []PendingMessage `json:"messages"`
	Next     string           `json:"next,omitempty"` // empty on the last page
	Count    int64            `json:"count"`          // only for a count: of all that match
}

// PendingMessage describes a delayed message. Only a list by ID includes those
// that were delivered or cancelled, and says no more than OffsetID, State and Due.
type PendingMessage struct {
	ID        string    `json:"id"`       // its unique key
	OffsetID  string    `json:"offsetId"` // finds its record while it is pending
	State     State     `json:"state"`
	Due       time.Time `json:"due"`
	Level     int       `json:"level,omitempty"` // if it waits in a level's queue
	Queue     int32     `json:"queue"`
	Tag       string    `json:"tag,omitempty"`
	Keys      []string  `json:"keys,omitempty"`
	BodyBytes int       `json:"bodyBytes"`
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
	bindConstant(b, PropertyRegion, Region)
}
