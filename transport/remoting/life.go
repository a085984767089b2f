package remoting

// LifeHeader heads [RequestLife].
type LifeHeader struct {
	Topic string // empty for any
	Word  string // a unique key, a [record.MessageID] or a business key

	// A Limit above 0 asks for a [transport.LifePage] in the place of a list.
	Limit  int32
	Cursor string // the Next of the page before
}

func (h *LifeHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, optional)
	bindText(b, "word", &h.Word, required)
	bindInt(b, "limit", &h.Limit, optional)
	bindText(b, "cursor", &h.Cursor, optional)
}

// DeadLettersHeader heads [RequestDeadLetters].
type DeadLettersHeader struct {
	Group  string
	Limit  int32  // of one page: 100 if it is 0, and at most 1000
	Cursor string // the Next of the page before
}

func (h *DeadLettersHeader) bind(b *binder) {
	bindText(b, "group", &h.Group, required)
	bindInt(b, "limit", &h.Limit, optional)
	bindText(b, "cursor", &h.Cursor, optional)
}

// ResendHeader heads [RequestResend].
type ResendHeader struct {
	Group string
	ID    string // a dead letter's OffsetID, or its ID for the newest that has it
}

func (h *ResendHeader) bind(b *binder) {
	bindText(b, "group", &h.Group, required)
	bindText(b, "id", &h.ID, required)
}

// ResendReply answers [RequestResend].
type ResendReply struct {
	Repeat bool // it had been sent again before, so nothing was done
}

func (h *ResendReply) bind(b *binder) { bindBool(b, "repeat", &h.Repeat) }
