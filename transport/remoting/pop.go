package remoting

import (
	"strconv"
	"strings"

	"github.com/tminusmq/tminus/transport"
)

// PopHeader heads [RequestPop].
type PopHeader struct {
	QueueHeader     // a negative id stands for any queue
	Group           string
	MaxMessages     int32
	InvisibleMillis int64
	HoldMillis      int64
	InitMode        int32 // [PopFromFirst], or else a new group starts with new messages
	FilterKind      string
	Filter          string
	Ordered         bool
	AttemptID       string
}

// PopFromFirst starts a new group at each queue's first message.
const PopFromFirst = 0

func (h *PopHeader) bind(b *binder) {
	h.QueueHeader.bind(b)
	bindText(b, "consumerGroup", &h.Group, required)
	bindInt(b, "maxMsgNums", &h.MaxMessages, required)
	bindInt(b, "invisibleTime", &h.InvisibleMillis, required)
	bindInt(b, "pollTime", &h.HoldMillis, required)
	bindInt(b, "initMode", &h.InitMode, required)
	bindText(b, "expType", &h.FilterKind, optional)
	bindText(b, "exp", &h.Filter, optional)
	bindBool(b, "order", &h.Ordered)
	bindText(b, "attemptId", &h.AttemptID, optional)
}

// LeaseReply answers [RequestPop], whose body is records, and [RequestChangeInvisibility].
// The client builds each message's receipt from it.
type LeaseReply struct {
	Token           int64 // a Unix time in milliseconds, from which the client counts the lease
	InvisibleMillis int64
}

func (h *LeaseReply) bind(b *binder) {
	bindInt(b, "popTime", &h.Token, required)
	bindInt(b, "invisibleTime", &h.InvisibleMillis, required)
	bindConstant(b, "reviveQid", "0")
	bindConstant(b, "restNum", "0")
}

// LeaseHeader heads [RequestAck] and [RequestChangeInvisibility].
type LeaseHeader struct {
	QueueHeader
	Group           string
	Offset          int64
	Receipt         string
	InvisibleMillis int64 // of a change
}

func (h *LeaseHeader) bind(b *binder) {
	h.QueueHeader.bind(b)
	bindText(b, "consumerGroup", &h.Group, required)
	bindInt(b, "offset", &h.Offset, required)
	bindText(b, "extraInfo", &h.Receipt, required)
	bindInt(b, "invisibleTime", &h.InvisibleMillis, optional)
}

// RetryMark says in a receipt whether its message is in the topic that was asked for.
type RetryMark string

// IsRetry reports whether the message is in its group's retry topic instead.
func (m RetryMark) IsRetry() bool { return m != "0" }

// ParseReceipt returns the second and the fifth of the receipt's fields. The others repeat
// the header, or mean something only to RocketMQ.
func (h *LeaseHeader) ParseReceipt() (token int64, mark RetryMark, err error) {
	if fields := strings.Split(h.Receipt, " "); len(fields) >= 5 {
		if token, err = strconv.ParseInt(fields[1], 10, 64); err == nil {
			return token, RetryMark(fields[4]), nil
		}
	}
	return 0, "", transport.Errorf(transport.ReplyInvalidParameter, "the receipt %.100q is not one that a pop gave", h.Receipt)
}

// BatchAck is the body of [RequestBatchAck].
type BatchAck struct {
	Runs []AckedRun `json:"acks"`
}

// AckedRun names some messages of one pop.
type AckedRun struct {
	Group       string    `json:"c"`
	Topic       string    `json:"t"`
	Mark        RetryMark `json:"r"`
	QueueID     int32     `json:"q"`
	Token       int64     `json:"pt"`
	FirstOffset int64     `json:"so"`
	Bitmap      []byte    `json:"b"` // from FirstOffset on, the low bit first
}

// The ways in which a consumer that leaves the choice to the broker gets its messages.
const (
	ModePull = "PULL"
	ModePop  = "POP"
)

// ConsumeMode is the body of [RequestSetConsumeMode].
type ConsumeMode struct {
	Group string `json:"consumerGroup"`
	Topic string `json:"topic"`
	Mode  string `json:"mode"`

	SharedQueues int32 `json:"popShareQueueNum,omitempty"` // if positive, limits the queues that one member pops from
}

// AssignmentQuery is the body of [RequestAssignment].
type AssignmentQuery struct {
	Group    string `json:"consumerGroup"`
	Topic    string `json:"topic"`
	ClientID string `json:"clientId"`
	Strategy string `json:"strategyName"`
	Model    string `json:"messageModel"`
}

// Assignments answers [RequestAssignment].
type Assignments struct {
	Queues []Assignment `json:"messageQueueAssignments"`
}

// Assignment is a queue that a consumer is to read. For POP, its id is −1.
type Assignment struct {
	Queue Queue  `json:"messageQueue"`
	Mode  string `json:"mode"`
}
