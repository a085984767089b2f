// Package msgjson has the JSON form in which a message is delivered over HTTP, whether a
// consumer receives it or a webhook is posted it.
package msgjson

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tminusmq/tminus/internal/compression"
	"github.com/tminusmq/tminus/transport/record"
)

// Message is one delivery of a message.
type Message struct {
	ID         string            `json:"id"` // the same at each attempt
	Topic      string            `json:"topic"`
	Tag        string            `json:"tag,omitempty"`
	Keys       []string          `json:"keys,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`

	// The body is in one of these: Body if it is UTF-8.
	Body       string `json:"body,omitempty"`
	BodyBase64 []byte `json:"bodyBase64,omitempty"`

	Born    time.Time `json:"born,omitzero"` // by the sender's clock
	Due     time.Time `json:"due,omitzero"`  // of a timer
	Attempt int32     `json:"attempt"`       // from 1
}

// Decode returns a stored record as a message of a topic. It fails if the body cannot
// be decompressed, which no later attempt would change.
func Decode(stored []byte, topic string, attempt int32) (Message, error) {
	r, _, err := record.Decode(stored)
	if err != nil {
		return Message{}, err
	}
	body, err := compression.Body(&r, compression.MaxBodyBytes)
	if err != nil {
		return Message{}, err
	}
	p := r.Properties
	m := Message{
		ID: cmp.Or(p.Get(record.PropertyUniqueKey), p.Get(record.PropertyOriginID), r.ID()), Topic: topic, Attempt: attempt,
		Tag: p.Get(record.PropertyTags), Keys: slices.Collect(p.Keys()), Properties: map[string]string{},
		Due: record.ParseDue(p.Get(record.PropertyDueMillis)).UTC(),
	}
	// A producer can claim any time, and JSON has only four digits for a year.
	if born := time.UnixMilli(r.BornMillis).UTC(); r.BornMillis > 0 && born.Year() <= 9999 {
		m.Born = born
	}
	for name, value := range p.All() {
		if !record.IsSystemProperty(name) {
			m.Properties[name] = value
		}
	}
	if utf8.Valid(body) {
		m.Body = string(body)
	} else {
		m.BodyBase64 = body
	}
	return m, nil
}
