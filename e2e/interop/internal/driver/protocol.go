// Package driver lets one test steer any RocketMQ client, in any language.
//
// A driver is a small program around one client library. It reads commands
// from standard input and writes events to standard output, one JSON object a
// line, and copies the library's complaints to standard error. It judges
// nothing. [Serve] is that program's loop for Go libraries, Driver.java, serve.py
// and sdk.js have the same for the other languages, and [Process] is the test's end.
//
// A process of its own also means that a test can kill a consumer, and that the
// race detector watches the test but not the stock Go client, which has races.
package driver

import (
	"strconv"
	"time"
)

// The variables that give the drivers of stock clients credentials, and that
// switch TLS on in the Go one. Java's takes its own system properties for that.
const (
	AccessKeyVariable = "DRIVER_ACCESS_KEY"
	SecretKeyVariable = "DRIVER_SECRET_KEY"
	TLSVariable       = "DRIVER_TLS"
)

// ResendsVariable, if it is set, leaves a stock producer its own repeats of a failed send.
// Otherwise they are off: a resend is a second message, and the scenarios count messages.
const ResendsVariable = "DRIVER_RESENDS"

// command sets ID and one other field.
type command struct {
	ID        int64         `json:"id"`
	Send      *Send         `json:"send,omitempty"`
	Subscribe *Subscription `json:"subscribe,omitempty"`
	Stop      string        `json:"stop,omitempty"` // a member's name
	Lookup    *Lookup       `json:"lookup,omitempty"`
	Recall    *Recall       `json:"recall,omitempty"`
	Pull      *Pull         `json:"pull,omitempty"`
	Create    *NewTopic     `json:"create,omitempty"`
	Receive   *Receive      `json:"receive,omitempty"`
	Ack       *lease        `json:"ack,omitempty"`
	Change    *lease        `json:"change,omitempty"`
}

// event is either a delivery or the result of the command with that ID.
type event struct {
	ID       int64      `json:"id,omitempty"`
	Error    string     `json:"error,omitempty"`
	Receipts []Receipt  `json:"receipts,omitempty"`
	Found    []Delivery `json:"found,omitempty"`
	Delivery *Delivery  `json:"delivery,omitempty"`
}

// Mode is the call that a producer sends with.
type Mode string

// The modes. All but Batch send the messages one after another.
const (
	Sync   Mode = "SYNC"
	Async  Mode = "ASYNC"
	OneWay Mode = "ONE_WAY" // gives no receipts
	Batch  Mode = "BATCH"

	// Request waits for a reply, whose body is the receipt's ID. The push consumers
	// of drivers that have this mode reply with "re: " and the request's body.
	Request Mode = "REQUEST"

	// Transactional decides each message by its properties [Decision] and [DecisionOnCheck].
	Transactional Mode = "TRANSACTIONAL"
)

// The properties that say what a transaction's producer decides, at once and
// when the broker asks, and their values. Without one it does not know yet.
const (
	Decision        = "decision"
	DecisionOnCheck = "decisionOnCheck"

	Commit   = "COMMIT"
	Rollback = "ROLLBACK"
)

// Send asks for messages to be sent.
type Send struct {
	Mode     Mode       `json:"mode"`
	Topic    string     `json:"topic"`
	Messages []Outgoing `json:"messages"`
}

// Outgoing is a message to send.
type Outgoing struct {
	Body       string            `json:"body"`
	Tag        string            `json:"tag,omitempty"`
	Keys       []string          `json:"keys,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	DelayLevel int               `json:"delayLevel,omitempty"`
	OrderKey   string            `json:"orderKey,omitempty"` // messages that share it share a queue

	// The timers of RocketMQ 5. At most one is set.
	AfterSeconds int64 `json:"afterSeconds,omitempty"`
	AfterMillis  int64 `json:"afterMillis,omitempty"`
	AtMillis     int64 `json:"atMillis,omitempty"`
}

// Receipt is what a producer learns of a message that it sent.
type Receipt struct {
	ID       string `json:"id"`       // the unique key, which clients show as the message id
	OffsetID string `json:"offsetId"` // names a place in the commit log
	Queue    int32  `json:"queue"`

	RecallHandle string `json:"recallHandle,omitempty"` // only for a timer, and only from clients that can recall
}

// Recall asks for a timer to be cancelled.
type Recall struct {
	Topic  string `json:"topic"`
	Handle string `json:"handle"`
}

// Pull asks for one pull, from the start of a topic that has one queue.
type Pull struct {
	Topic       string `json:"topic"`
	Group       string `json:"group"`
	MaxMessages int    `json:"maxMessages"`
}

// Receive asks a [Simple] member for one long poll.
type Receive struct {
	Member          string `json:"member"`
	MaxMessages     int    `json:"maxMessages"`
	InvisibleMillis int64  `json:"invisibleMillis"`
}

// lease names one delivery to a [Simple] member. SDKs take the message object and
// not its receipt, so the driver keeps each under its id and retries.
type lease struct {
	Member          string `json:"member"`
	ID              string `json:"id"`
	Retries         int    `json:"retries"`
	InvisibleMillis int64  `json:"invisibleMillis"` // only for a change
}

// NewTopic asks for a topic to be created.
type NewTopic struct {
	Topic  string `json:"topic"`
	Queues int32  `json:"queues"`
	Key    string `json:"key"` // the topic goes to the brokers in this name's route
}

// Style is a kind of consumer.
type Style string

// The styles. All but Broadcast share a topic's queues within their group.
const (
	Push      Style = "PUSH"
	Orderly   Style = "ORDERLY"
	Broadcast Style = "BROADCAST"
	LitePull  Style = "LITE_PULL"

	// ClassicPull reads every queue by itself, from the offset that the broker gives it.
	ClassicPull Style = "CLASSIC_PULL"

	// Pop is a Java 5 push consumer that lets the broker say how it consumes.
	Pop Style = "POP"
	// Simple is a gRPC SDK's SimpleConsumer. It does nothing until it is told to [Receive].
	Simple Style = "SIMPLE"
)

// Start is where a group begins on a queue for which it has no offset.
type Start string

// The starting points.
const (
	FromFirst Start = "FIRST"
	FromLast  Start = "LAST"
	FromTime  Start = "TIME"
)

// Subscription asks for a consumer to be started, on connections of its own.
type Subscription struct {
	Member string `json:"member"` // the consumer's instance name, which ends its client id
	Group  string `json:"group"`
	Topic  string `json:"topic"`
	Style  Style  `json:"style"`

	// The last of these that is set is the filter.
	Tags        string `json:"tags"`
	SQL         string `json:"sql,omitempty"`
	FilterClass string `json:"filterClass,omitempty"`

	Start       Start `json:"start"`
	StartMillis int64 `json:"startMillis"` // for FromTime; stock clients keep whole seconds

	MaxRetries int `json:"maxRetries"` // 0 keeps the client's default

	PollMillis int64 `json:"pollMillis"` // how long a receive of a [Simple] member may wait

	// MaxWorkMillis makes the handler take a random time up to this before it
	// reports. Messages then finish out of order, and a crash catches some unfinished.
	MaxWorkMillis int `json:"maxWorkMillis"`

	// BreakSendBack makes the handler spoil each message's commit-log offset. The
	// broker then refuses the send-back, and the client falls back on a plain send.
	BreakSendBack bool `json:"breakSendBack"`
}

// Index is what a [Lookup] searches by.
type Index string

// The indexes.
const (
	ByID  Index = "ID" // either id of a [Receipt]
	ByKey Index = "KEY"
)

// Lookup asks for stored messages.
type Lookup struct {
	Topic string `json:"topic"`
	Index Index  `json:"index"`
	Value string `json:"value"`
}

// Delivery is a message as the application saw it. A driver writes it before
// the message is acknowledged, so a crash cannot hide one.
type Delivery struct {
	Member     string            `json:"member"`
	Topic      string            `json:"topic"`
	ID         string            `json:"id"`
	Body       string            `json:"body"`
	Tag        string            `json:"tag"`
	Keys       []string          `json:"keys"`
	Properties map[string]string `json:"properties"`
	Queue      int32             `json:"queue"`
	Retries    int               `json:"retries"`
	AtMicros   int64             `json:"atMicros"`

	// Only from gRPC SDKs, which in turn do not tell the queue.
	OrderKey  string `json:"orderKey"`
	DueMillis int64  `json:"dueMillis"`
}

// FailUntil is the property that makes every driver's handler fail until the
// message has been retried that many times.
const FailUntil = "failUntil"

// HoldMillis is the property that makes the handler of a gRPC SDK's push consumer
// go on for that long after it has reported the message.
const HoldMillis = "holdMillis"

// Resubscribe is the property that makes a plain Java push consumer change to the
// SQL92 filter that it holds, and lose every heartbeat from then on.
const Resubscribe = "resubscribe"

// Fails reports whether the handler must fail this delivery.
func (d Delivery) Fails() bool {
	until, err := strconv.Atoi(d.Properties[FailUntil])
	return err == nil && d.Retries < until
}

// At returns when the handler was called.
func (d Delivery) At() time.Time { return time.UnixMicro(d.AtMicros) }
