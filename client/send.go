package client

import (
	"context"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/client/internal/produce"
	"github.com/tminusmq/tminus/internal/compose"
)

// MaxBodyBytes limits a message's body, and a [Batch] as a whole. A broker
// refuses what is over its own maxMessageSize, which is 4 MiB by default.
const MaxBodyBytes = compose.MaxBodyBytes

// Receipt acknowledges a message: it is on the disks of a majority.
type Receipt struct {
	// ID is the message's unique key, which consumers see as [Message.ID].
	ID string
	// OffsetID names the record that the send stored, by its place in the
	// commit log. A delayed message gets another one when it is delivered.
	OffsetID string

	Broker string
	Queue  int
	// Offset is the message's place in its queue. It is -1 for a delayed
	// message, which has none yet, and throughout a batch that holds one.
	Offset int64

	// Due is when a delayed message will enter its topic, by the broker's
	// clock. It is zero unless the broker says: RocketMQ does not, and of a
	// batch tminus reports only the first message's.
	Due time.Time

	// Replaced counts the pending messages that [Replace] cancelled. For a
	// batch, the first receipt has the count for all.
	Replaced int
}

// Send stores one message and waits for its acknowledgement. The first send to
// a topic creates it, if the broker allows that.
//
// Send retries through lost replies and failovers, and tminus stores the
// message once however many attempts reach it. RocketMQ may store each.
func (c *Client) Send(ctx context.Context, topic string, body []byte, options ...SendOption) (Receipt, error) {
	return c.SendAsync(ctx, topic, body, options...).Wait()
}

// SendAsync is like [Client.Send] but does not wait for the acknowledgement. It
// blocks only while 4,096 sends or 32 MiB are pending. ctx governs the whole
// send, so it must outlive this call. The caller may reuse body at once.
//
// Messages keep the order of the calls only if they share an [OrderKey].
func (c *Client) SendAsync(ctx context.Context, topic string, body []byte, options ...SendOption) *Future {
	return c.sendRequest(ctx, topic, newMessage(body, options))
}

// Future is a send that is under way.
type Future struct {
	topic   string
	sending *produce.InFlight
}

// Done is closed when the send has ended, which it does when its context does.
func (f *Future) Done() <-chan struct{} { return f.sending.Done }

// Wait waits for the send to end, and returns what [Client.Send] would have.
func (f *Future) Wait() (Receipt, error) {
	receipts, err := f.receipts()
	if err != nil {
		return Receipt{}, err
	}
	return receipts[0], nil
}

// Batch is messages for [Client.SendBatch]. The zero value is an empty batch.
type Batch struct {
	messages []compose.Message
}

// Add appends a message. body must not change until the batch is sent.
func (b *Batch) Add(body []byte, options ...SendOption) {
	b.messages = append(b.messages, newMessage(body, options))
}

// Len returns the number of messages.
func (b *Batch) Len() int { return len(b.messages) }

// SendBatch stores all of a batch's messages in one queue, or none of them, and
// returns their receipts in order. A batch has up to 16,384 messages, which
// must agree on their [OrderKey] and [IdempotencyKey].
//
// Each message may have its own delay. RocketMQ would deliver such a message
// at once, so there the batch is refused with [ErrUnsupported].
func (c *Client) SendBatch(ctx context.Context, topic string, batch *Batch) ([]Receipt, error) {
	return c.sendRequest(ctx, topic, batch.messages...).receipts()
}

func (c *Client) sendRequest(ctx context.Context, topic string, messages ...compose.Message) *Future {
	request, err := produce.NewRequest(topic, messages...)
	if err == nil {
		err = c.enter()
	}
	if err != nil {
		return &Future{topic, produce.Failed(err)}
	}
	return &Future{topic, c.producer.Send(ctx, request, c.calls.Done)}
}

func (f *Future) receipts() ([]Receipt, error) {
	<-f.sending.Done
	if err := f.sending.Err; err != nil {
		return nil, fmt.Errorf("send to %.130q: %w", f.topic, err)
	}
	receipts := make([]Receipt, len(f.sending.Receipts))
	for i, r := range f.sending.Receipts {
		receipts[i] = Receipt{
			ID: r.UniqueKey, OffsetID: r.OffsetID,
			Broker: r.Queue.Broker, Queue: int(r.Queue.ID), Offset: r.Offset, Due: r.Due, Replaced: r.Replaced,
		}
	}
	return receipts, nil
}
