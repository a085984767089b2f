package remoting

// GroupConfig is the body of [RequestUpdateGroup], which creates or changes a
// consumer group, and answers [RequestGroupConfig].
type GroupConfig struct {
	Name    string `json:"groupName"`
	Enabled bool   `json:"consumeEnable"` // if not, its pulls get [transport.ReplyNoPermission]

	// These are the group's policy. A change without MaxRetries leaves that as it is.
	FIFO        bool        `json:"consumeMessageOrderly,omitempty"`
	MaxRetries  *int32      `json:"retryMaxTimes,omitempty"`
	RetryPolicy RetryPolicy `json:"groupRetryPolicy,omitzero"`

	// Reason says why the group is switched off. It is tminus's own field.
	Reason string `json:"disabledReason,omitempty"`
}

// GroupUpdate is all that RocketMQ's tools may put in the body of [RequestUpdateGroup].
type GroupUpdate struct {
	GroupConfig
	Broadcast      bool              `json:"consumeBroadcastEnable"`
	RetryQueues    int32             `json:"retryQueueNums"`
	BrokerID       int64             `json:"brokerId"`
	SlowBrokerID   int64             `json:"whichBrokerWhenConsumeSlowly"`
	Notify         bool              `json:"notifyConsumerIdsChangedEnable"`
	SysFlag        int32             `json:"groupSysFlag"`
	TimeoutMinutes int32             `json:"consumeTimeoutMinute"`
	Subscriptions  []struct{}        `json:"subscriptionDataSet"`
	Attributes     map[string]string `json:"attributes"`
}

// DefaultGroupUpdate returns what RocketMQ takes for the fields that a body leaves out.
func DefaultGroupUpdate() GroupUpdate {
	return GroupUpdate{GroupConfig: GroupConfig{Enabled: true}, Broadcast: true, RetryQueues: 1, SlowBrokerID: 1, Notify: true, TimeoutMinutes: 15}
}

// GroupList answers [RequestGroupList].
type GroupList struct {
	Groups map[string]GroupConfig `json:"subscriptionGroupTable"`
}

// GroupNames answers [RequestTopicGroups].
type GroupNames struct {
	Groups []string `json:"groupList"`
}

// GroupConfigHeader heads [RequestGroupConfig], and the requests about a group's webhook.
type GroupConfigHeader struct {
	Group string
}

func (h *GroupConfigHeader) bind(b *binder) { bindText(b, "group", &h.Group, required) }

// DeleteGroupHeader heads [RequestDeleteGroup]. The group's retry and
// dead-letter topics stay until they are deleted like any other.
type DeleteGroupHeader struct {
	Group       string
	WithOffsets bool
}

func (h *DeleteGroupHeader) bind(b *binder) {
	bindText(b, "groupName", &h.Group, required)
	bindBool(b, "removeOffset", &h.WithOffsets) // as RocketMQ 4 names it
	bindBool(b, "cleanOffset", &h.WithOffsets)
}

// ConsumerConnections answers [RequestConsumerConnections], which has a
// [GroupHeader]. A group without members gets [transport.ReplyNotOnline].
type ConsumerConnections struct {
	Connections   []Connection            `json:"connectionSet"`
	Subscriptions map[string]Subscription `json:"subscriptionTable"` // the newest of each topic
	Type          string                  `json:"consumeType,omitempty"`
	Model         string                  `json:"messageModel,omitempty"`
	From          string                  `json:"consumeFromWhere,omitempty"`
}

// Connection is one member of a group.
type Connection struct {
	ClientID string `json:"clientId"`
	Address  string `json:"clientAddr"` // empty while it has no connection
	Library
}

// ConsumeStatsHeader heads [RequestConsumeStats].
type ConsumeStatsHeader struct {
	Group string
	Topic string // empty for all that the group consumes
}

func (h *ConsumeStatsHeader) bind(b *binder) {
	bindText(b, "consumerGroup", &h.Group, required)
	bindText(b, "topic", &h.Topic, optional)
}

// ConsumeStats answers [RequestConsumeStats].
type ConsumeStats struct {
	Queues    QueueTable[QueueProgress]
	PerSecond float64 // messages pulled, over about the last minute
}

// QueueProgress is how far a group has come in a queue. Its lag is End − Next.
type QueueProgress struct {
	End  int64 `json:"brokerOffset"`
	Next int64 `json:"consumerOffset"`
	// Pulled repeats Next: tminus does not track what is pulled but not committed.
	Pulled     int64 `json:"pullOffset"`
	LastMillis int64 `json:"lastTimestamp"` // when the message before Next was stored, or 0
}

type consumeRate struct {
	PerSecond *float64 `json:"consumeTps"`
}

func (s ConsumeStats) encode() []byte { return s.Queues.encodeWith(consumeRate{&s.PerSecond}) }

func (s *ConsumeStats) decode(body []byte) error {
	return s.Queues.decodeWith(body, &consumeRate{&s.PerSecond})
}

// ResetToEnd, as the time of a reset, skips all that the queues hold.
const ResetToEnd = -1

// ResetOffsetHeader heads [RequestResetOffset].
//
// A running consumer learns of a reset from [transport.ReplyOffsetMoved], which answers
// its pulls and its commits until it pulls from the new offset.
type ResetOffsetHeader struct {
	Group  string
	Topic  string
	Millis int64 // go to the first message stored at or after this, or [ResetToEnd]
	Force  bool  // also move forward; otherwise a queue is only ever rewound

	// QueueID, unless absent or negative, picks one queue. Offset, likewise,
	// then takes the place of Millis.
	QueueID *int32
	Offset  *int64
}

func (h *ResetOffsetHeader) bind(b *binder) {
	bindText(b, "group", &h.Group, required)
	bindText(b, "topic", &h.Topic, required)
	bindInt(b, "timestamp", &h.Millis, required)
	bindBool(b, "isForce", &h.Force)
	bindOmittable(b, "queueId", &h.QueueID)
	bindOmittable(b, "offset", &h.Offset)
}

// ResetOffsets answers [RequestResetOffset] with the offsets now in force.
type ResetOffsets struct {
	Queues QueueTable[int64]
}

func (r ResetOffsets) encode() []byte            { return r.Queues.encodeWith(struct{}{}) }
func (r *ResetOffsets) decode(body []byte) error { return r.Queues.decodeWith(body, &struct{}{}) }
