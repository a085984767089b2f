package remoting

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

const (
	// popAttempts makes a message a dead letter before the client's own limit, past
	// which it would acknowledge a message that has failed.
	popAttempts = 16

	// leaseLeaderWait outlasts the client, which repeats neither an acknowledgement nor a change.
	leaseLeaderWait = 30 * time.Second

	maxBatchAcks = 1024
)

func pop(r *request, h *wire.PopHeader) {
	call(r, core.Receive, core.ReceiveRequest{
		Group: h.Group, Topic: h.Topic, QueueID: h.QueueID, Subscription: core.Subscription{Topic: h.Topic, FilterKind: h.FilterKind, Filter: h.Filter},
		MaxMessages: h.MaxMessages, HoldMillis: h.HoldMillis, InvisibleMillis: h.InvisibleMillis, AttemptID: cmp.Or(h.AttemptID, rand.Text()),
		FromFirst: h.InitMode == wire.PopFromFirst, Ordered: h.Ordered, MaxAttempts: popAttempts,
	}, func(r *request, received core.ReceiveReply) {
		reply := &wire.LeaseReply{InvisibleMillis: h.InvisibleMillis}
		if len(received.Deliveries) == 0 {
			r.answerEmptyPoll(r.frame.Reply(transport.ReplyPollTimedOut, reply, nil))
			return
		}
		var records []byte
		for _, d := range received.Deliveries {
			m, _, err := record.Decode(d.Record)
			if err != nil {
				r.fail(err)
				return
			}
			m.ReconsumeTimes = d.Attempt - 1 // by which the client chooses its next delay
			records, reply.Token = m.Append(records), d.Receipt.Token
		}
		r.succeed(reply, records)
	})
}

// leasedQueue undoes the client's naming: for a retry it makes up a topic that only RocketMQ has.
func leasedQueue(group, topic string, id int32, mark wire.RetryMark) core.Queue {
	if mark.IsRetry() {
		topic = transport.RetryPrefix + group
	}
	return core.Queue{Topic: topic, ID: id}
}

func withReceipt(handle func(*request, *wire.LeaseHeader, core.Receipt)) handler {
	return withHeader(func(r *request, h *wire.LeaseHeader) {
		token, mark, err := h.ParseReceipt()
		if err != nil {
			r.refuse(err)
			return
		}
		r.leaderWait = leaseLeaderWait
		handle(r, h, core.Receipt{Queue: leasedQueue(h.Group, h.Topic, h.QueueID, mark), Offset: h.Offset, Token: token})
	})
}

func ack(r *request, h *wire.LeaseHeader, receipt core.Receipt) {
	call(r, core.Ack, core.AckRequest{Group: h.Group, Receipts: []core.Receipt{receipt}}, asAckReply)
}

func asAckReply(r *request, accepted []bool) {
	if slices.Contains(accepted, false) {
		r.fail(transport.Errorf(transport.ReplyStaleReceipt, "a receipt was not issued to this group, or its message has been handed out again"))
		return
	}
	r.succeed(nil, nil)
}

func batchAck(r *request, body wire.BatchAck) {
	var ack core.AckRequest
	for _, run := range body.Runs {
		ack.Group = body.Runs[0].Group
		for bit := range 8 * len(run.Bitmap) {
			if run.Bitmap[bit/8]>>(bit%8)&1 == 0 {
				continue
			}
			if run.Group != ack.Group || len(ack.Receipts) == maxBatchAcks {
				r.refuse(transport.Errorf(transport.ReplyInvalidParameter, "a batch can acknowledge up to %d messages, of one group", maxBatchAcks))
				return
			}
			queue := leasedQueue(run.Group, run.Topic, run.QueueID, run.Mark)
			ack.Receipts = append(ack.Receipts, core.Receipt{Queue: queue, Offset: run.FirstOffset + int64(bit), Token: run.Token})
		}
	}
	r.leaderWait = leaseLeaderWait
	call(r, core.Ack, ack, asAckReply)
}

func changeInvisibility(r *request, h *wire.LeaseHeader, receipt core.Receipt) {
	// A push consumer asks for this only when its listener has failed.
	change := core.InvisibilityRequest{Group: h.Group, Receipt: receipt, InvisibleMillis: h.InvisibleMillis, Failed: true}
	call(r, core.ChangeInvisibility, change, func(r *request, _ core.None) {
		// The client counts from the token, which stays.
		sinceToken := max(time.Now().UnixMilli()-receipt.Token, 0)
		r.succeed(&wire.LeaseReply{Token: receipt.Token, InvisibleMillis: sinceToken + h.InvisibleMillis}, nil)
	})
}
