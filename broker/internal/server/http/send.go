package http

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/internal/compose"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	idempotencyHeader = "Idempotency-Key"

	// maxSendBytes is as for a request by gRPC.
	maxSendBytes = 16 << 20
	// maxArrivingBytes bounds the sends that a node is reading or carrying out.
	maxArrivingBytes = 64 << 20
)

// sendBody is one message in the form of [compose.ParseJSON], or a list of them.
type sendBody struct{ json.RawMessage }

func (b sendBody) isList() bool { return bytes.HasPrefix(b.RawMessage, []byte("[")) }

// messages gives each the request's idempotency key, if that is not empty.
func (b sendBody) messages(key string) ([]compose.Message, error) {
	if !b.isList() {
		m, err := parseMessage(b.RawMessage, key)
		return []compose.Message{m}, err
	}
	// An item at a time, since a list of millions of tiny ones would take far more memory than its text.
	items := json.NewDecoder(bytes.NewReader(b.RawMessage))
	_, _ = items.Token() // the bracket
	var messages []compose.Message
	for items.More() {
		if len(messages) == record.MaxBatchMembers {
			return nil, fmt.Errorf("the batch has over %d messages; split it", record.MaxBatchMembers)
		}
		var item json.RawMessage
		if err := items.Decode(&item); err != nil {
			return nil, err
		}
		m, err := parseMessage(item, key)
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", len(messages)+1, err)
		}
		messages = append(messages, m)
	}
	return messages, nil
}

func parseMessage(text []byte, key string) (compose.Message, error) {
	if !bytes.HasPrefix(text, []byte("{")) {
		return compose.Message{}, errors.New(`a message must be an object, such as {"body": "hello"}`)
	}
	body, envelope, err := compose.ParseJSON(text, compose.Envelope{})
	if err != nil {
		return compose.Message{}, err
	}
	m, err := envelope.Message(body, parseTime)
	if err == nil && key != "" && m.IdempotencyKey != "" && m.IdempotencyKey != key {
		err = fmt.Errorf(`"idempotencyKey" differs from the header %s; give only one`, idempotencyHeader)
	}
	m.IdempotencyKey = cmp.Or(key, m.IdempotencyKey)
	return m, err
}

// parseTime insists on a zone, since a caller cannot know the node's.
func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fmt.Errorf("%.40q is not a time with a zone, such as 2030-01-02T15:04:05Z", text)
	}
	return t, nil
}

// sent answers a send.
type sent struct {
	Messages []stored `json:"messages"`
	Broker   string   `json:"broker"`
	Queue    int32    `json:"queue"`
	Replaced *int32   `json:"replaced,omitempty"` // if a message asked to replace any
}

type stored struct {
	ID       string    `json:"id"`
	OffsetID string    `json:"offsetId"`
	Due      time.Time `json:"due,omitzero"` // known only of the first
}

func (r *request) send(body sendBody) (sent, error) {
	topic, err := r.topicName()
	if err != nil {
		return sent{}, err
	}
	keys := r.Header.Values(idempotencyHeader)
	if len(keys) > 1 || len(keys) == 1 && keys[0] == "" {
		return sent{}, invalid("the header %s is empty or repeated; give it one value, or leave it out", idempotencyHeader)
	}
	messages, err := body.messages(r.Header.Get(idempotencyHeader))
	if err != nil {
		return sent{}, invalid("%v", err)
	}
	packed, err := compose.Pack(topic, messages)
	if err != nil {
		return sent{}, invalid("%v", err)
	}
	reply, err := r.store(topic, packed)
	return reply, describe(err, "send to %q", topic)
}

func (r *request) store(topic string, s *compose.Send) (sent, error) {
	route, err := core.RouteOnDemand.Do(r.Context(), r.server.Core, signatureOf(r.Request), topic)
	if err != nil {
		return sent{}, outcome.WithCause(err)
	}
	broker, queue := multigroup.ChooseQueue(route, cmp.Or(s.ShardingKey(), s.IdempotencyKey), s.ShardingKey() != "")
	reply, err := multigroup.Send(r.Context(), r.caller, broker, core.SendRequest{
		Queue: core.Queue{Topic: topic, ID: queue}, IdempotencyKey: s.IdempotencyKey, BornMillis: time.Now().UnixMilli(),
		Properties: s.Properties, Body: s.Body, Batch: s.IsBatch(),
	}, s.ReplaceKeys)
	if err != nil {
		return sent{}, err
	}
	if len(reply.OffsetIDs) != len(s.UniqueKeys) {
		return sent{}, fmt.Errorf("its idempotency key was used for a send of %d messages, and this has %d; give each send its own",
			len(reply.OffsetIDs), len(s.UniqueKeys))
	}
	result := sent{Broker: broker, Queue: reply.QueueID, Replaced: reply.Replaced}
	for i, id := range s.UniqueKeys {
		result.Messages = append(result.Messages, stored{ID: id, OffsetID: reply.OffsetIDs[i]})
	}
	if !reply.Due.IsZero() {
		result.Messages[0].Due = inMillis(reply.Due)
	}
	return result, nil
}
