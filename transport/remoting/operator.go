package remoting

// UnsubscribeHeader heads [RequestUnsubscribe].
type UnsubscribeHeader struct {
	Group, Topic string
}

func (h *UnsubscribeHeader) bind(b *binder) {
	bindText(b, "group", &h.Group, required)
	bindText(b, "topic", &h.Topic, required)
}

// MaxAgeHeader heads [RequestSetMaxAge].
type MaxAgeHeader struct {
	Topic  string
	Millis int64 // 0 for no maximum
}

func (h *MaxAgeHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, required)
	bindInt(b, "maxAgeMillis", &h.Millis, required)
}

// DeleteDeadLettersHeader heads [RequestDeleteDeadLetters].
type DeleteDeadLettersHeader struct {
	Group string
	ID    string // as in a [ResendHeader]

	// All asks instead for the oldest of the letters that were stored before a Unix
	// time, or by now if that is 0. It is repeated until none is deleted.
	All          bool
	BeforeMillis int64
}

func (h *DeleteDeadLettersHeader) bind(b *binder) {
	bindText(b, "group", &h.Group, required)
	bindText(b, "id", &h.ID, optional)
	bindBool(b, "all", &h.All)
	bindInt(b, "beforeMillis", &h.BeforeMillis, optional)
}

// DeleteDeadLettersReply answers [RequestDeleteDeadLetters].
type DeleteDeadLettersReply struct {
	Deleted      int32
	BeforeMillis int64 // for the next request, so that newer letters are spared
}

func (h *DeleteDeadLettersReply) bind(b *binder) {
	bindInt(b, "deleted", &h.Deleted, required)
	bindInt(b, "beforeMillis", &h.BeforeMillis, optional)
}
