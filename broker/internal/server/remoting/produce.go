package remoting

import (
	"strings"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

func sendOf(r *request, h *wire.SendHeader) core.SendRequest {
	return core.SendRequest{
		Queue: core.Queue{Topic: h.Topic, ID: h.QueueID}, CreateQueues: h.TemplateQueues, ProducerGroup: h.ProducerGroup, IdempotencyKey: h.IdempotencyKey,
		SysFlag: h.SysFlag, BornMillis: h.BornMillis, Flag: h.Flag, Properties: h.Properties, Body: r.frame.Body, Batch: h.Batch,
		ReconsumeTimes: h.ReconsumeTimes, MaxReconsumeTimes: h.MaxReconsumeTimes,
	}
}

func send(r *request, h *wire.SendHeader) {
	send := sendOf(r, h)
	// The leader refuses bad keys, once it has checked the rights. And tminus's client, which
	// alone sets that header, goes to the other Raft groups itself.
	if keys, err := send.Keys(); err == nil && keys.Any() && h.IdempotencyKey == "" && multigroup.HasSeveral(r.Cluster()) {
		r.sendKeyed(multigroup.KeyedSend{SendRequest: send, Keys: keys, Broker: r.BrokerName})
		return
	}
	call(r, core.Send, send, asSendReply)
}

func asSendReply(r *request, sent core.SendReply) {
	reply := &wire.SendReply{
		MessageIDs: strings.Join(sent.OffsetIDs, ","), UniqueKey: sent.UniqueKey, QueueID: sent.QueueID, QueueOffset: sent.QueueOffset,
		Replaced: sent.Replaced, RecallHandle: sent.RecallHandle,
	}
	if !sent.Due.IsZero() {
		reply.DueMillis = new(sent.Due.UnixMilli())
	}
	r.succeed(reply, nil)
}

// reply answers as RocketMQ does for a reply that it has not stored.
func reply(r *request, h *wire.SendHeader) {
	call(r, core.Reply, sendOf(r, h), func(r *request, _ core.None) { r.succeed(&wire.SendReply{MessageIDs: "0", QueueID: h.QueueID}, nil) })
}

func endTransaction(r *request, h *wire.EndTransactionHeader) {
	call(r, core.EndTransaction, core.EndTransactionRequest(*h), noReply)
}

func amend(r *request, h *wire.AmendHeader) {
	call(r, core.Amend, core.AmendRequest{
		Selector: core.Selector(h.Selector), Cancel: r.frame.Code == wire.RequestCancel,
		AfterMillis: h.AfterMillis, AtMillis: h.AtMillis, IdempotencyKey: h.IdempotencyKey,
	}, func(r *request, amended core.AmendReply) {
		reply := &wire.AmendReply{Changed: int32(amended.Changed), State: amended.State}
		if !amended.Due.IsZero() {
			reply.DueMillis = amended.Due.UnixMilli()
		}
		r.succeed(reply, nil)
	})
}

func recall(r *request, h *wire.RecallHeader) {
	call(r, core.Recall, core.RecallRequest(*h), func(r *request, uniqueKey string) {
		r.succeed(&wire.RecallReply{UniqueKey: uniqueKey}, nil)
	})
}
