// Package compose checks the messages that an application describes, in Go or in JSON, and
// puts them in the form that a broker takes.
//
// The Go client, "tminus send" and the HTTP API share it, so a message means the same in each.
package compose

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// Send is a checked message, or a batch of them. It has its own copy of the bodies.
type Send struct {
	Properties record.Properties // empty for a batch
	Body       []byte            // of a batch, in the form of [record.AppendBatch]
	UniqueKeys []string          // of each message

	IdempotencyKey string // random unless OwnKey
	OwnKey         bool   // the application chose it
	OrderKey       string
	ReplaceKeys    []string

	Delayed bool // some message in it is
	Timed   bool // and by more than a level
}

// Pack checks messages and makes one send of them. More than one is a batch.
func Pack(topic string, messages []Message) (*Send, error) {
	if err := transport.CheckTopic(topic); err != nil {
		return nil, err
	}
	if len(messages) == 0 || len(messages) > record.MaxBatchMembers {
		return nil, fmt.Errorf("the batch has %d messages; give it 1 to %d", len(messages), record.MaxBatchMembers)
	}
	first, isBatch := messages[0], len(messages) > 1
	if len(first.IdempotencyKey) > maxIdempotencyKeyBytes {
		return nil, fmt.Errorf("the idempotency key has %d bytes; the limit is %d", len(first.IdempotencyKey), maxIdempotencyKeyBytes)
	}
	s := &Send{IdempotencyKey: cmp.Or(first.IdempotencyKey, rand.Text()), OwnKey: first.IdempotencyKey != "", OrderKey: first.OrderKey}
	for i := range messages {
		m := &messages[i]
		if m.OrderKey != first.OrderKey || m.IdempotencyKey != first.IdempotencyKey {
			return nil, fmt.Errorf("message %d has another order key or idempotency key than the first; a batch is one request to one queue, so give all the same", i+1)
		}
		if err := s.add(topic, m, isBatch); err != nil && isBatch {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Send) add(topic string, m *Message, isBatch bool) error {
	uniqueKey := UniqueKey(topic, s.IdempotencyKey, len(s.UniqueKeys))
	properties, err := m.encode(uniqueKey)
	if err != nil {
		return err
	}
	s.UniqueKeys = append(s.UniqueKeys, uniqueKey)
	s.Delayed, s.Timed = s.Delayed || m.delayed(), s.Timed || m.timed()
	if m.Replace != nil {
		s.ReplaceKeys = append(s.ReplaceKeys, *m.Replace)
	}
	if !isBatch {
		s.Properties, s.Body = properties, bytes.Clone(m.Body)
		return nil
	}
	s.Body = record.AppendBatch(s.Body, record.BatchMember{Properties: properties, Body: m.Body})
	if len(s.Body) > MaxBodyBytes {
		return fmt.Errorf("it takes the batch past %d bytes; split the batch", MaxBodyBytes)
	}
	return nil
}

// IsBatch reports whether s has more than one message.
func (s *Send) IsBatch() bool { return len(s.UniqueKeys) > 1 }

// ShardingKey returns the key that chooses s's queue, or "" if any will do.
func (s *Send) ShardingKey() string {
	switch {
	case s.OrderKey != "":
		return s.OrderKey
	case len(s.ReplaceKeys) > 0:
		return s.ReplaceKeys[0] // replacements that meet in one Raft group leave one message
	case s.OwnKey:
		return s.IdempotencyKey // only the broker that saw the first send would know a repeat
	}
	return ""
}

// CancelAttempt returns the idempotency key of the cancel that a replacing send makes in other Raft
// groups. A repeat of the send, even by another process, then cancels no later message.
func CancelAttempt(replaceKey, idempotencyKey string) string {
	digest := sha256.Sum256([]byte(replaceKey + " " + idempotencyKey))
	return hex.EncodeToString(digest[:16])
}
