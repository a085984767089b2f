package leaseload

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

const (
	// One delivery in so many fails, is forwarded, or has its invisible time changed first.
	failureOdds, forwardOdds, changeOdds = 8, 20, 8

	// One renewed lease in so many is held for longer than any other kind lasts.
	slowOdds = 40
	slowHold = 1500 * time.Millisecond
)

// receipt is a consumer's hold on one delivery.
type receipt struct {
	history.Lease
	handle   string
	poison   bool
	received history.Time
}

// handle treats each message of a batch alike, even in the FIFO group. The
// broker's order must not depend on the order in which a batch is acknowledged.
func (c *consumer) handle(ctx context.Context, r receipt) {
	fails := r.poison || c.oneIn(failureOdds)
	if c.autoRenew && c.oneIn(slowOdds) {
		ctxtime.Sleep(ctx, slowHold)
	}
	// A renewed lease would never expire by itself.
	if c.oneIn(changeOdds) || fails && c.autoRenew {
		c.use(ctx, r, history.Change)
	}
	switch {
	case fails:
		c.abandoned = append(c.abandoned, r)
	case c.oneIn(forwardOdds):
		c.use(ctx, r, history.Forward)
	default:
		c.use(ctx, r, history.Ack)
	}
}

// useOldReceipt acts on a message at about the time when it is handed out again.
func (c *consumer) useOldReceipt(ctx context.Context) {
	for len(c.abandoned) > 0 && c.recorder.Now()-c.abandoned[0].received > longestInvisible {
		r := c.abandoned[0]
		c.abandoned = c.abandoned[1:]
		switch {
		case c.oneIn(2):
			c.use(ctx, r, history.Change)
		case r.poison: // it is left to run out of attempts
		case c.oneIn(4):
			c.use(ctx, r, history.Forward)
		default:
			c.use(ctx, r, history.Ack)
		}
	}
}

// use repeats a request until its answer is final, as push consumers do.
func (c *consumer) use(ctx context.Context, r receipt, action history.Action) {
	call := history.LeaseCall{Lease: r.Lease, Action: action}
	if action == history.Change {
		call.Invisible = c.between(0, longestInvisible*3/2)
	}
	for {
		call.Start = c.recorder.Now()
		result := c.session.call(ctx, c.rpcOf(call, r.handle))
		call.End, call.Outcome, call.Stale = c.recorder.Now(), result.outcome, result.stale
		c.record(func(l *history.Leases) { l.Calls = append(l.Calls, call) })
		c.count(call)
		if result.isFinal() || !ctxtime.Sleep(ctx, retryPause) {
			return
		}
	}
}

func (c *consumer) rpcOf(call history.LeaseCall, handle string) rpc {
	group, topic := &wire.Resource{Name: c.group}, &wire.Resource{Name: c.topic}
	return func(ctx context.Context, service wire.MessagingServiceClient) (*wire.Status, error) {
		switch call.Action {
		case history.Change:
			reply, err := service.ChangeInvisibleDuration(ctx, &wire.ChangeInvisibleDurationRequest{
				Group: group, Topic: topic, MessageId: call.ID, ReceiptHandle: handle, InvisibleDuration: durationpb.New(call.Invisible),
			})
			return reply.GetStatus(), err
		case history.Forward:
			reply, err := service.ForwardMessageToDeadLetterQueue(ctx, &wire.ForwardMessageToDeadLetterQueueRequest{
				Group: group, Topic: topic, MessageId: call.ID, ReceiptHandle: handle, DeliveryAttempt: call.Attempt, MaxDeliveryAttempts: maxAttempts,
			})
			return reply.GetStatus(), err
		default:
			reply, err := service.AckMessage(ctx, &wire.AckMessageRequest{
				Group: group, Topic: topic, Entries: []*wire.AckMessageEntry{{MessageId: call.ID, ReceiptHandle: handle}},
			})
			return reply.GetStatus(), err
		}
	}
}

func (c *consumer) count(call history.LeaseCall) {
	switch {
	case call.Stale:
		c.progress.stale.Add(1)
	case call.Outcome != history.Done:
	case call.Action == history.Change:
		c.progress.changed.Add(1)
	case call.Action == history.Forward:
		c.progress.forwarded.Add(1)
	case c.fifo:
		c.progress.ackedInOrder.Add(1)
	default:
		c.progress.acked.Add(1)
	}
}
