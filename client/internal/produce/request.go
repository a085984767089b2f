package produce

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tminusmq/tminus/client/internal/codec"
	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Group is the producer group of every send. Only transactions would need more.
const Group = "tminus-client"

// Request is a checked send: a message, or a batch of them. It holds a
// copy of the bodies, because a connection may still be writing them after
// the caller has given up.
type Request struct {
	header     remoting.SendHeader
	body       []byte
	uniqueKeys []string
	orderKey   string
	ownKey     bool // the application chose the idempotency key
	delayed    bool // some message in it is
	timed      bool

	replaceKeys []string
}

// Receipt is the broker's acknowledgement of one message.
type Receipt struct {
	UniqueKey string
	OffsetID  string
	Queue     remoting.Queue
	Offset    int64 // -1 if it is not known yet
	Due       time.Time
	Replaced  int
}

// NewRequest checks messages and makes one request of them. More than one is a batch.
func NewRequest(topic string, messages ...Message) (*Request, error) {
	r, err := pack(topic, messages)
	if err != nil {
		return nil, outcome.Refuse(outcome.ErrInvalid, "%w", err)
	}
	return r, nil
}

func pack(topic string, messages []Message) (*Request, error) {
	if err := transport.CheckTopic(topic); err != nil {
		return nil, err
	}
	if len(messages) == 0 || len(messages) > record.MaxBatchMembers {
		return nil, fmt.Errorf("the batch has %d messages; give it 1 to %d", len(messages), record.MaxBatchMembers)
	}
	first := messages[0]
	if len(first.IdempotencyKey) > maxIdempotencyKeyBytes {
		return nil, fmt.Errorf("the idempotency key has %d bytes; the limit is %d", len(first.IdempotencyKey), maxIdempotencyKeyBytes)
	}
	r := &Request{orderKey: first.OrderKey, ownKey: first.IdempotencyKey != "", header: remoting.SendHeader{
		ProducerGroup:  Group,
		Topic:          topic,
		Template:       transport.TemplateTopic,
		TemplateQueues: link.TemplateQueues,
		BornMillis:     time.Now().UnixMilli(),
		Batch:          len(messages) > 1,
		IdempotencyKey: cmp.Or(first.IdempotencyKey, rand.Text()),
	}}
	for i := range messages {
		if m := &messages[i]; m.OrderKey != first.OrderKey || m.IdempotencyKey != first.IdempotencyKey {
			return nil, fmt.Errorf("message %d has another order key or idempotency key than the first; a batch is one request to one queue, so give all the same", i+1)
		}
		if err := r.add(&messages[i]); err != nil && r.header.Batch {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Request) add(m *Message) error {
	uniqueKey := codec.UniqueKey(r.header.Topic, r.header.IdempotencyKey, len(r.uniqueKeys))
	properties, err := m.encode(uniqueKey)
	if err != nil {
		return err
	}
	r.uniqueKeys = append(r.uniqueKeys, uniqueKey)
	r.delayed, r.timed = r.delayed || m.delayed(), r.timed || m.timed()
	if m.Replace != nil {
		r.replaceKeys = append(r.replaceKeys, *m.Replace)
	}
	if !r.header.Batch {
		r.header.Properties, r.body = properties, bytes.Clone(m.Body)
		return nil
	}
	r.body = record.AppendBatch(r.body, record.BatchMember{Properties: properties, Body: m.Body})
	if len(r.body) > MaxBodyBytes {
		return fmt.Errorf("it takes the batch past %d bytes; split the batch", MaxBodyBytes)
	}
	return nil
}

func (r *Request) replaces() bool { return len(r.replaceKeys) > 0 }

// shardingKey returns the key that chooses r's queue, or "" if any will do.
func (r *Request) shardingKey() string {
	switch {
	case r.orderKey != "":
		return r.orderKey
	case r.replaces():
		return r.replaceKeys[0] // replacements that meet in one Raft group leave one message
	case r.ownKey:
		return r.header.IdempotencyKey // only the broker that saw the first send would know a repeat
	}
	return ""
}

func (r *Request) forQueue(queue remoting.Queue) link.Request {
	header, code := r.header, remoting.RequestSendCompact
	header.QueueID = queue.ID
	if header.Batch {
		code = remoting.RequestSendBatch
	}
	return link.Request{Broker: queue.Broker, Frame: remoting.NewRequest(code, &header, r.body), Changes: true}
}

// receipts reads the reply to r.
func (r *Request) receipts(queue remoting.Queue, reply *remoting.Frame) ([]Receipt, error) {
	var ack remoting.SendReply
	if err := reply.Decode(&ack); err != nil {
		return nil, outcome.MarkAmbiguous(fmt.Errorf("the broker's acknowledgement is unreadable: %s", err.Error()))
	}
	offsetIDs := strings.Split(ack.MessageIDs, ",")
	if len(offsetIDs) != len(r.uniqueKeys) {
		return nil, outcome.MarkAmbiguous(fmt.Errorf("the broker acknowledged %d messages, not %d; was the idempotency key used for another send?",
			len(offsetIDs), len(r.uniqueKeys)))
	}
	if r.replaces() && ack.Replaced == nil {
		return nil, outcome.MarkAmbiguous(errors.New("the broker acknowledged the message, but not that it replaced any; was the idempotency key used for another send?"))
	}
	queue.ID = ack.QueueID
	receipts := make([]Receipt, len(offsetIDs))
	for i := range receipts {
		receipts[i] = Receipt{UniqueKey: r.uniqueKeys[i], OffsetID: offsetIDs[i], Queue: queue, Offset: -1}
		if !r.delayed && ack.DueMillis == nil {
			receipts[i].Offset = ack.QueueOffset + int64(i)
		}
	}
	if ack.DueMillis != nil {
		receipts[0].Due = time.UnixMilli(*ack.DueMillis)
	}
	if ack.Replaced != nil {
		receipts[0].Replaced = int(*ack.Replaced)
	}
	return receipts, nil
}
