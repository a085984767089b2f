package grpc

import (
	"cmp"
	"errors"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

func errStale(handle string) error {
	return refusalf(wire.Code_INVALID_RECEIPT_HANDLE, "the receipt %.200q was not issued to this group, or its message has been handed out again", handle)
}

// onLease has a receipt's Raft group do something with its lease.
func onLease[A any](c *call, handle string, op *core.Operation[A, core.None], argument func(core.Receipt) A) error {
	r, ok := multigroup.ParseReceipt(handle)
	if !ok {
		return errStale(handle)
	}
	_, err := ask(c, r.Broker, op, argument(r.Receipt))
	if errors.Is(err, multigroup.ErrNoBroker) {
		return errStale(handle)
	}
	return err
}

// ack reports the first failure as the status of the whole. Java would take "several results" for success.
func (c *call) ack(request *wire.AckMessageRequest, reply *wire.AckMessageResponse) error {
	entries := request.GetEntries()
	receipts := make([]string, len(entries))
	for i, entry := range entries {
		receipts[i] = entry.GetReceiptHandle()
	}
	askBroker := func(broker string, ack core.AckRequest) ([]bool, error) { return ask(c, broker, core.Ack, ack) }
	outcomes := multigroup.Ack(request.GetGroup().GetName(), receipts, askBroker, errStale)
	for i, entry := range entries {
		reply.Entries = append(reply.Entries,
			&wire.AckMessageResultEntry{MessageId: entry.GetMessageId(), ReceiptHandle: entry.GetReceiptHandle(), Status: statusOf(outcomes[i])})
	}
	return cmp.Or(outcomes...)
}

// changeInvisibility returns the receipt even with a failure, since SDKs replace theirs regardless.
func (c *call) changeInvisibility(request *wire.ChangeInvisibleDurationRequest, reply *wire.ChangeInvisibleDurationResponse) error {
	reply.ReceiptHandle = request.GetReceiptHandle()
	millis, err := invisibleMillis(request.GetInvisibleDuration(), 0)
	if err != nil {
		return err
	}
	return onLease(c, request.GetReceiptHandle(), core.ChangeInvisibility, func(r core.Receipt) core.InvisibilityRequest {
		return core.InvisibilityRequest{Group: request.GetGroup().GetName(), Receipt: r, InvisibleMillis: millis}
	})
}

// giveUp says OK to a stale receipt. SDKs would repeat the call for ever, and handle
// nothing behind the message, which is another consumer's by now.
func (c *call) giveUp(request *wire.ForwardMessageToDeadLetterQueueRequest, _ *wire.ForwardMessageToDeadLetterQueueResponse) error {
	err := onLease(c, request.GetReceiptHandle(), core.GiveUp, func(r core.Receipt) core.GiveUpRequest {
		return core.GiveUpRequest{Group: request.GetGroup().GetName(), Receipt: r}
	})
	if transport.CodeOf(err) == transport.ReplyStaleReceipt {
		return nil
	}
	return err
}

func (*call) syncLiteSubscription(*wire.SyncLiteSubscriptionRequest, *wire.SyncLiteSubscriptionResponse) error {
	return errLeftOut
}
