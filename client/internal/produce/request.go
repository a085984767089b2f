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
	p, err := pack(topic, messages)
	if err != nil {
		return nil, link.Refuse(link.ErrInvalid, "%w", err)
	}
	return p, nil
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
	p := &Request{orderKey: first.OrderKey, ownKey: first.IdempotencyKey != "", header: remoting.SendHeader{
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
		if err := p.add(&messages[i]); err != nil && p.header.Batch {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Request) add(m *Message) error {
	uniqueKey := codec.UniqueKey(p.header.Topic, p.header.IdempotencyKey, len(p.uniqueKeys))
	properties, err := m.encode(uniqueKey)
	if err != nil {
		return err
	}
	p.uniqueKeys = append(p.uniqueKeys, uniqueKey)
	p.delayed, p.timed = p.delayed || m.delayed(), p.timed || m.timed()
	if m.Replace != nil {
		p.replaceKeys = append(p.replaceKeys, *m.Replace)
	}
	if !p.header.Batch {
		p.header.Properties, p.body = properties, bytes.Clone(m.Body)
		return nil
	}
	p.body = record.AppendBatch(p.body, record.BatchMember{Properties: properties, Body: m.Body})
	if len(p.body) > MaxBodyBytes {
		return fmt.Errorf("it takes the batch past %d bytes; split the batch", MaxBodyBytes)
	}
	return nil
}

func (p *Request) replaces() bool { return len(p.replaceKeys) > 0 }

// placingKey returns the key that chooses p's queue, or "" if any will do.
func (p *Request) placingKey() string {
	switch {
	case p.orderKey != "":
		return p.orderKey
	case p.replaces():
		return p.replaceKeys[0] // replacements that meet in one Raft group leave one message
	case p.ownKey:
		return p.header.IdempotencyKey // only the broker that saw the first send would know a repeat
	}
	return ""
}

func (p *Request) request(queue remoting.Queue) link.Request {
	header, code := p.header, remoting.RequestSendCompact
	header.QueueID = queue.ID
	if header.Batch {
		code = remoting.RequestSendBatch
	}
	return link.Request{Broker: queue.Broker, Frame: remoting.NewRequest(code, &header, p.body), Changes: true}
}

// receipts reads the reply to p's request.
func (p *Request) receipts(queue remoting.Queue, reply *remoting.Frame) ([]Receipt, error) {
	var ack remoting.SendReply
	if err := reply.Decode(&ack); err != nil {
		return nil, link.MarkAmbiguous(fmt.Errorf("the broker's acknowledgement is unreadable: %s", err.Error()))
	}
	offsetIDs := strings.Split(ack.MessageIDs, ",")
	if len(offsetIDs) != len(p.uniqueKeys) {
		return nil, link.MarkAmbiguous(fmt.Errorf("the broker acknowledged %d messages, not %d; was the idempotency key used for another send?",
			len(offsetIDs), len(p.uniqueKeys)))
	}
	if p.replaces() && ack.Replaced == nil {
		return nil, link.MarkAmbiguous(errors.New("the broker acknowledged the message, but not that it replaced any; was the idempotency key used for another send?"))
	}
	queue.ID = ack.QueueID
	receipts := make([]Receipt, len(offsetIDs))
	for i := range receipts {
		receipts[i] = Receipt{UniqueKey: p.uniqueKeys[i], OffsetID: offsetIDs[i], Queue: queue, Offset: -1}
		if !p.delayed && ack.DueMillis == nil {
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
