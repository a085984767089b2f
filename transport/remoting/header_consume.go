package remoting

// PullFlag is a set of options of a pull.
type PullFlag int32

// The options of a pull.
const (
	PullCommits     PullFlag = 1 // also commit CommitOffset for the group
	PullMayHold     PullFlag = 2 // wait up to HoldMillis for a message
	PullHasFilter   PullFlag = 4 // the filter is in the header, not in a heartbeat
	PullClassFilter PullFlag = 8 // the filter is an uploaded Java class
)

// QueueHeader names a queue. It heads [RequestMaxOffset], [RequestMinOffset]
// and [RequestEarliestTime], and is part of other headers.
type QueueHeader struct {
	Topic   string
	QueueID int32
}

func (h *QueueHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, required)
	bindInt(b, "queueId", &h.QueueID, required)
}

// GroupHeader heads [RequestConsumerList] and [RequestMembersChanged].
type GroupHeader struct {
	Group string
}

func (h *GroupHeader) bind(b *binder) { bindText(b, "consumerGroup", &h.Group, required) }

// PullHeader heads [RequestPull] and [RequestLitePull].
type PullHeader struct {
	QueueHeader
	Group        string
	Offset       int64
	MaxMessages  int32
	MaxBytes     *int32
	Flags        PullFlag
	CommitOffset int64
	HoldMillis   int64
	SubVersion   int64
	FilterKind   string // [transport.FilterTag] or [transport.FilterSQL]
	Filter       string
}

func (h *PullHeader) bind(b *binder) {
	h.QueueHeader.bind(b)
	bindText(b, "consumerGroup", &h.Group, required)
	bindInt(b, "queueOffset", &h.Offset, required)
	bindInt(b, "maxMsgNums", &h.MaxMessages, required)
	bindOmittable(b, "maxMsgBytes", &h.MaxBytes)
	bindInt(b, "sysFlag", &h.Flags, required)
	bindInt(b, "commitOffset", &h.CommitOffset, required)
	bindInt(b, "suspendTimeoutMillis", &h.HoldMillis, required)
	bindInt(b, "subVersion", &h.SubVersion, required)
	bindText(b, "expressionType", &h.FilterKind, optional)
	bindText(b, "subscription", &h.Filter, optional)
}

// PullReply goes with [transport.ReplySuccess], [transport.ReplyNothingNew], [transport.ReplyNothingMatched]
// and [transport.ReplyOffsetMoved].
type PullReply struct {
	NextOffset int64
	MinOffset  int64
	MaxOffset  int64
}

func (h *PullReply) bind(b *binder) {
	bindInt(b, "nextBeginOffset", &h.NextOffset, required)
	bindInt(b, "minOffset", &h.MinOffset, required)
	bindInt(b, "maxOffset", &h.MaxOffset, required)
	bindConstant(b, "suggestWhichBrokerId", "0")
}

// QueryOffsetHeader heads [RequestQueryOffset].
type QueryOffsetHeader struct {
	QueueHeader
	Group string

	// StoredOnly forbids the broker to suggest a start for a group that has
	// committed nothing.
	StoredOnly bool
}

func (h *QueryOffsetHeader) bind(b *binder) {
	h.QueueHeader.bind(b)
	bindText(b, "consumerGroup", &h.Group, required)
	maySuggest := !h.StoredOnly
	bindBool(b, "setZeroIfNotFound", &maySuggest)
	h.StoredOnly = !maySuggest
}

// CommitOffsetHeader heads [RequestCommitOffset].
type CommitOffsetHeader struct {
	QueueHeader
	Group  string
	Offset int64 // the next offset to consume
}

func (h *CommitOffsetHeader) bind(b *binder) {
	h.QueueHeader.bind(b)
	bindText(b, "consumerGroup", &h.Group, required)
	bindInt(b, "commitOffset", &h.Offset, required)
}

// SearchOffsetHeader heads [RequestSearchOffset].
type SearchOffsetHeader struct {
	QueueHeader
	Millis int64

	// Boundary is "UPPER" for the last message stored at or before the time.
	// Otherwise the answer is the first one stored at or after it.
	Boundary string
}

func (h *SearchOffsetHeader) bind(b *binder) {
	h.QueueHeader.bind(b)
	bindInt(b, "timestamp", &h.Millis, required)
	bindText(b, "boundaryType", &h.Boundary, optional)
}

// OffsetReply answers every request for one offset.
type OffsetReply struct {
	Offset int64
}

func (h *OffsetReply) bind(b *binder) { bindInt(b, "offset", &h.Offset, required) }

// TimeReply answers [RequestEarliestTime].
type TimeReply struct {
	Millis int64
}

func (h *TimeReply) bind(b *binder) { bindInt(b, "timestamp", &h.Millis, required) }

// UnregisterHeader heads [RequestUnregister].
type UnregisterHeader struct {
	ClientID      string
	Group         string // set when a consumer leaves
	ProducerGroup string // and this, when a producer does
}

func (h *UnregisterHeader) bind(b *binder) {
	bindText(b, "clientID", &h.ClientID, required)
	bindText(b, "consumerGroup", &h.Group, optional)
	bindText(b, "producerGroup", &h.ProducerGroup, optional)
}
