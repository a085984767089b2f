package command

import (
	"net/netip"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport/record"
)

// MaxDelay is the furthest that a message can be put off: ten years.
const MaxDelay = 3653 * 24 * time.Hour

// Send stores messages in one queue, all of them or none. A delayed message is
// parked instead, and its due time is fixed.
type Send struct {
	Queue QueueID // a negative ID stands for any queue

	// CreateQueues, if positive, creates a missing topic with so many queues.
	CreateQueues int32

	// IdempotencyKey, if set, makes a repeat of this send on the same topic
	// store nothing and get the same receipt, for at least [IdempotencyWindow].
	IdempotencyKey string

	// CheckAfter, if positive, makes these half messages, which wait for a
	// [EndTransaction]. It is when to ask the producer, if none has come.
	CheckAfter time.Duration

	SysFlag        record.SysFlag
	BornMillis     int64
	BornHost       netip.AddrPort
	ReconsumeTimes int32
	Messages       []Message
}

// Message is the part of a [Send] that differs between the members of a batch.
type Message struct {
	Flag       int32
	Properties record.Properties
	Body       []byte
	Delay      Delay

	// ReplaceKey, if set, first cancels the topic's pending messages that have
	// this business key.
	ReplaceKey string
}

// Delay says when a message is due. The first positive field counts.
type Delay struct {
	Level    int32 // one above the table means the highest
	After    time.Duration
	AtMillis int64 // Unix time
}

func (d *Delay) Code(c *codec.Codec) {
	codec.Int(c, &d.Level)
	codec.Int(c, &d.After)
	codec.Int(c, &d.AtMillis)
}

func (*Send) kind() kind { return kindSend }

func (s *Send) Code(c *codec.Codec) {
	codeQueueID(c, &s.Queue)
	codec.Int(c, &s.CreateQueues)
	codec.Text(c, &s.IdempotencyKey)
	codec.Int(c, &s.CheckAfter)
	codec.Int(c, &s.SysFlag)
	codec.Int(c, &s.BornMillis)
	codec.Host(c, &s.BornHost)
	codec.Int(c, &s.ReconsumeTimes)
	codec.List(c, &s.Messages, func(c *codec.Codec, m *Message) {
		codec.Int(c, &m.Flag)
		m.Delay.Code(c)
		codec.Text(c, &m.ReplaceKey)
		codec.Text(c, &m.Properties)
		codec.Text(c, &m.Body)
	})
}

// IdempotencyWindow is how long, at least, an idempotency key is
// remembered. Receipts are filed by periods of this length, and those of the
// present and the previous period are kept: forgetting is one range deletion.
const IdempotencyWindow = 10 * time.Minute

// Receipt says where a [Send] put its messages.
type Receipt struct {
	QueueID     int32
	QueueOffset int64     // of the first message; if that is delayed, where it is parked
	Due         time.Time // of the first message; zero if it is not delayed
	Host        netip.AddrPort
	Positions   []int64 // of each message; with Host they make the message ids
	Replaced    int     // how many pending messages were cancelled in their favour
}

func (r *Receipt) Code(c *codec.Codec) {
	codec.Int(c, &r.QueueID)
	codec.Int(c, &r.QueueOffset)
	codec.Time(c, &r.Due)
	codec.Host(c, &r.Host)
	codec.List(c, &r.Positions, codec.Int)
	codec.Int(c, &r.Replaced)
}
