package remoting

// BulkChangeHeader heads [RequestBulkChange].
type BulkChangeHeader struct {
	Topic string
	ID    string // chosen by the caller; a start that repeats one changes nothing
}

func (h *BulkChangeHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, required)
	bindText(b, "id", &h.ID, required)
}

// StartBulkChangeHeader heads [RequestStartBulkChange].
type StartBulkChangeHeader struct {
	BulkChangeHeader

	// These pick the messages, as in a [PendingHeader].
	Key, KeyPrefix, Tag     string
	FromMillis, UntilMillis int64

	// At most one of these is set. With none, the messages are due now.
	Cancel                             bool
	ShiftMillis, AfterMillis, AtMillis int64
}

func (h *StartBulkChangeHeader) bind(b *binder) {
	h.BulkChangeHeader.bind(b)
	bindText(b, "key", &h.Key, optional)
	bindText(b, "keyPrefix", &h.KeyPrefix, optional)
	bindText(b, "tag", &h.Tag, optional)
	bindInt(b, "fromMillis", &h.FromMillis, optional)
	bindInt(b, "untilMillis", &h.UntilMillis, optional)
	bindBool(b, "cancel", &h.Cancel)
	bindInt(b, "shiftMillis", &h.ShiftMillis, optional)
	bindInt(b, "afterMillis", &h.AfterMillis, optional)
	bindInt(b, "atMillis", &h.AtMillis, optional)
}
