package grpc

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

// receipt names a lease, in whichever Raft group. No SDK looks inside its text.
type receipt struct {
	broker string
	core.Receipt
}

// The broker's name comes last, since it alone may have a space.
func (r receipt) String() string {
	return fmt.Sprintf("%d %d %d %s %s", r.Token, r.Offset, r.Queue.ID, r.Queue.Topic, r.broker)
}

func errStale(handle string) error {
	return refusalf(wire.Code_INVALID_RECEIPT_HANDLE, "the receipt %.200q was not issued to this group, or its message has been handed out again", handle)
}

func parseReceipt(handle string) (r receipt, _ error) {
	fields := strings.SplitN(handle, " ", 5)
	if len(fields) != 5 {
		return r, errStale(handle)
	}
	token, tokenErr := strconv.ParseInt(fields[0], 10, 64)
	offset, offsetErr := strconv.ParseInt(fields[1], 10, 64)
	queue, queueErr := strconv.ParseInt(fields[2], 10, 32)
	if cmp.Or(tokenErr, offsetErr, queueErr) != nil {
		return r, errStale(handle)
	}
	return receipt{fields[4], core.Receipt{Queue: core.Queue{Topic: fields[3], ID: int32(queue)}, Offset: offset, Token: token}}, nil
}

// onLease has a receipt's Raft group do something with its lease.
func onLease[A any](c *call, handle string, op *core.Operation[A, core.None], argument func(core.Receipt) A) error {
	r, err := parseReceipt(handle)
	if err == nil {
		_, err = ask(c, r.broker, op, argument(r.Receipt))
	}
	if errors.Is(err, errNoBroker) {
		return errStale(handle)
	}
	return err
}

// ack reports the first failure as the status of the whole. Java would take "several results" for success.
func (c *call) ack(request *wire.AckMessageRequest, reply *wire.AckMessageResponse) error {
	entries := request.GetEntries()
	outcomes, byBroker := make([]error, len(entries)), map[string][]int{}
	receipts := make([]receipt, len(entries))
	for i, entry := range entries {
		if receipts[i], outcomes[i] = parseReceipt(entry.GetReceiptHandle()); outcomes[i] == nil {
			byBroker[receipts[i].broker] = append(byBroker[receipts[i].broker], i)
		}
	}
	for broker, indexes := range byBroker {
		ack := core.AckRequest{Group: request.GetGroup().GetName()}
		for _, i := range indexes {
			ack.Receipts = append(ack.Receipts, receipts[i].Receipt)
		}
		accepted, err := ask(c, broker, core.Ack, ack)
		for n, i := range indexes {
			outcomes[i] = err
			if err == nil && !accepted[n] || errors.Is(err, errNoBroker) {
				outcomes[i] = errStale(entries[i].GetReceiptHandle())
			}
		}
	}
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
