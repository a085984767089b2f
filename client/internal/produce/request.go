package produce

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/compose"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Group is the producer group of every send. Only transactions would need more.
const Group = "tminus-client"

// Request is a checked send: a message, or a batch of them. It holds a
// copy of the bodies, because a connection may still be writing them after
// the caller has given up.
type Request struct {
	*compose.Send
	header remoting.SendHeader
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
func NewRequest(topic string, messages ...compose.Message) (*Request, error) {
	s, err := compose.Pack(topic, messages)
	if err != nil {
		return nil, outcome.Refuse(outcome.ErrInvalid, "%w", err)
	}
	return &Request{s, remoting.SendHeader{
		ProducerGroup:  Group,
		Topic:          topic,
		Template:       transport.TemplateTopic,
		TemplateQueues: link.TemplateQueues,
		BornMillis:     time.Now().UnixMilli(),
		Properties:     s.Properties,
		Batch:          s.IsBatch(),
		IdempotencyKey: s.IdempotencyKey,
	}}, nil
}

func (r *Request) replaces() bool { return len(r.ReplaceKeys) > 0 }

func (r *Request) forQueue(queue remoting.Queue) link.Request {
	header, code := r.header, remoting.RequestSendCompact
	header.QueueID = queue.ID
	if header.Batch {
		code = remoting.RequestSendBatch
	}
	return link.Request{Broker: queue.Broker, Frame: remoting.NewRequest(code, &header, r.Body), Changes: true}
}

// receipts reads the reply to r.
func (r *Request) receipts(queue remoting.Queue, reply *remoting.Frame) ([]Receipt, error) {
	var ack remoting.SendReply
	if err := reply.Decode(&ack); err != nil {
		return nil, outcome.MarkAmbiguous(fmt.Errorf("the broker's acknowledgement is unreadable: %s", err.Error()))
	}
	offsetIDs := strings.Split(ack.MessageIDs, ",")
	if len(offsetIDs) != len(r.UniqueKeys) {
		return nil, outcome.MarkAmbiguous(fmt.Errorf("the broker acknowledged %d messages, not %d; was the idempotency key used for another send?",
			len(offsetIDs), len(r.UniqueKeys)))
	}
	if r.replaces() && ack.Replaced == nil {
		return nil, outcome.MarkAmbiguous(errors.New("the broker acknowledged the message, but not that it replaced any; was the idempotency key used for another send?"))
	}
	queue.ID = ack.QueueID
	receipts := make([]Receipt, len(offsetIDs))
	for i := range receipts {
		receipts[i] = Receipt{UniqueKey: r.UniqueKeys[i], OffsetID: offsetIDs[i], Queue: queue, Offset: -1}
		if !r.Delayed && ack.DueMillis == nil {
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
