package client

import (
	"cmp"
	"strings"
	"time"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// Message is a message that was received or looked up. It is the caller's to
// keep and to change.
type Message struct {
	// ID is the same in the sender's [Receipt] and in every delivery, through
	// delays, retries and dead-lettering, so it serves to spot repeats.
	ID string
	// Topic is where the message was sent, also in a retry. For a dead letter
	// it is the dead-letter topic, and OriginTopic says where it came from.
	Topic string
	Body  []byte

	Tag        string
	Keys       []string
	Properties map[string]string // the application's own; nil if there are none

	// Retries counts the times that a handler has failed on it.
	Retries int

	Born   time.Time // when it was sent, by the sender's clock
	Stored time.Time // when it entered its queue, by the broker's
	// Due is when a delivered timer was due, also in its retries. It is zero for
	// a message with a level or no delay.
	Due time.Time

	// Where this copy is stored. A retry is a copy in the group's retry topic.
	OffsetID string
	Broker   string
	Queue    int
	Offset   int64 // -1 while it is pending

	// For a retry or a dead letter, the topic and OffsetID of the first delivery.
	OriginTopic string
	OriginID    string
}

func messageOf(r *record.Record, broker string, body []byte) *Message {
	m := &Message{
		Topic: r.Topic, Body: body, Retries: int(r.ReconsumeTimes),
		Born: time.UnixMilli(r.BornMillis), Stored: time.UnixMilli(r.StoreMillis),
		OffsetID: r.ID(), Broker: broker, Queue: int(r.QueueID), Offset: r.QueueOffset,
	}
	for name, value := range r.Properties.All() {
		m.setProperty(name, value)
	}
	m.ID = cmp.Or(m.ID, m.OriginID, m.OffsetID) // the stock Go client's batches have no unique keys
	if strings.HasPrefix(r.Topic, transport.RetryPrefix) {
		m.Topic = cmp.Or(m.OriginTopic, r.Topic)
	}
	return m
}

func (m *Message) setProperty(name, value string) {
	switch name {
	case record.PropertyUniqueKey:
		m.ID = value
	case record.PropertyTags:
		m.Tag = value
	case record.PropertyKeys:
		m.Keys = strings.FieldsFunc(value, func(r rune) bool { return r == ' ' })
	case record.PropertyRetryTopic:
		m.OriginTopic = value
	case record.PropertyOriginID:
		m.OriginID = value
	case record.PropertyDueMillis:
		m.Due = record.ParseDue(value)
	default:
		if record.IsSystemProperty(name) {
			return
		}
		if m.Properties == nil {
			m.Properties = map[string]string{}
		}
		m.Properties[name] = value
	}
}
