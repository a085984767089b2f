package leaseload

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

const (
	pollHold         = time.Second
	maxBatchMessages = 8

	shortestInvisible, longestInvisible = 200 * time.Millisecond, 600 * time.Millisecond

	// renewedInvisible is how long a renewed lease is sure to last. The broker waits a minute
	// for a consumer whose connection is lost, and that can have happened before the reply.
	renewedInvisible = 30 * time.Second
)

// consumer receives for one group from one Raft group.
type consumer struct {
	client
	broker    string
	autoRenew bool

	// A consumer that renews keeps its attempt id until a poll brings messages, as Java's
	// push consumer does. Otherwise a lost reply would leave them hidden for a minute.
	batches    int
	unanswered bool // some poll under the present id

	abandoned []receipt // oldest first
}

func (c *consumer) run(ctx context.Context) {
	defer c.session.close()
	for ctx.Err() == nil {
		for _, r := range c.receive(ctx) {
			c.handle(ctx, r)
		}
		c.useOldReceipt(ctx)
	}
}

func (c *consumer) request(invisible, hold time.Duration) *wire.ReceiveMessageRequest {
	request := &wire.ReceiveMessageRequest{
		Group:              &wire.Resource{Name: c.group},
		MessageQueue:       &wire.MessageQueue{Topic: &wire.Resource{Name: c.topic}, Id: -1, Broker: &wire.Broker{Name: c.broker}},
		FilterExpression:   &wire.FilterExpression{Type: wire.FilterType_TAG, Expression: "*"},
		BatchSize:          1 + c.random.Int32N(maxBatchMessages),
		LongPollingTimeout: durationpb.New(hold),
		AutoRenew:          c.autoRenew,
	}
	if c.autoRenew {
		request.AttemptId = new(fmt.Sprintf("%s-%d", c.name, c.batches))
	} else {
		request.InvisibleDuration = durationpb.New(invisible)
	}
	return request
}

func (c *consumer) receive(ctx context.Context) []receipt {
	receive := history.Receive{Invisible: c.between(shortestInvisible, longestInvisible), AutoRenew: c.autoRenew}
	if c.autoRenew {
		receive.Invisible, receive.Repeat = renewedInvisible, c.unanswered
	}
	receive.Start = c.recorder.Now()
	messages, result := c.session.receive(ctx, c.request(receive.Invisible, pollHold))
	receive.End, receive.Outcome = c.recorder.Now(), result.outcome

	receipts := make([]receipt, len(messages))
	for i, m := range messages {
		system := m.GetSystemProperties()
		lease := history.Lease{ID: system.GetMessageId(), Attempt: system.GetDeliveryAttempt()}
		receipts[i] = receipt{Lease: lease, handle: system.GetReceiptHandle(), poison: system.GetTag() == poisonTag, received: receive.End}
		receive.Deliveries = append(receive.Deliveries, history.Delivery{
			Lease: lease, Digest: digest(m.GetBody()),
			Position: history.Position{Broker: c.broker, Queue: system.GetQueueId(), Offset: system.GetQueueOffset()},
		})
		if lease.Attempt > 1 {
			c.progress.redelivered.Add(1)
		}
		if c.autoRenew {
			c.progress.renewed.Add(1)
		}
	}
	c.record(func(l *history.Leases) { l.Receives = append(l.Receives, receive) })

	if len(messages) > 0 {
		c.batches++
		c.unanswered = false
	}
	if result.outcome != history.Done {
		c.unanswered = c.unanswered || result.outcome == history.Unknown
		ctxtime.Sleep(ctx, retryPause)
	}
	return receipts
}
