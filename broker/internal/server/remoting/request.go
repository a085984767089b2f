package remoting

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// request is a frame on its way to a reply.
type request struct {
	*connection
	frame      *wire.Frame
	signature  transport.Signature
	leaderWait time.Duration // as in a [core.Envelope]
}

// handler sees to it that a request is answered, now or later.
type handler func(*request)

// withHeader decodes a request's header for a handler.
func withHeader[H any, P interface {
	*H
	wire.Header
}](handle func(*request, P)) handler {
	return func(r *request) {
		header := P(new(H))
		if err := r.frame.Decode(header); err != nil {
			r.refuse(err)
			return
		}
		handle(r, header)
	}
}

// withBody decodes a request's JSON body for a handler.
func withBody[B any](handle func(*request, B)) handler {
	return func(r *request) {
		var body B
		if err := r.frame.DecodeBody(&body); err != nil {
			r.refuse(err)
			return
		}
		handle(r, body)
	}
}

// call has the leader carry out an operation, and answers with its error or by encode.
func call[A, R any](r *request, op *core.Operation[A, R], argument A, encode func(*request, R)) {
	c := op.New(core.Envelope{Signature: r.signature, Bytes: r.frame.Size(), LeaderWait: r.leaderWait}, argument)
	r.session.Handle(c, func(err error) {
		if err != nil {
			r.fail(err)
		} else {
			encode(r, c.Reply)
		}
	})
}

// callLocally is [call] for an operation of this node's.
func callLocally[A, R any](r *request, op core.LocalOperation[A, R], argument A, encode func(*request, R)) {
	if reply, err := op.Do(r.ctx, r.Core, r.signature, argument); err != nil {
		r.deny(err)
	} else {
		encode(r, reply)
	}
}

// The usual ways to encode a reply.

func noReply(r *request, _ core.None)   { r.succeed(nil, nil) }
func asBytes(r *request, body []byte)   { r.succeed(nil, body) }
func asJSON[B any](r *request, body B)  { r.succeed(nil, wire.EncodeBody(body)) }
func asOffset(r *request, offset int64) { r.succeed(&wire.OffsetReply{Offset: offset}, nil) }

// withoutArgument is the handler of a request that has neither a header nor a body.
func withoutArgument[R any](op *core.Operation[core.None, R], encode func(*request, R)) handler {
	return func(r *request) { call(r, op, core.None{}, encode) }
}

func (r *request) succeed(header wire.Header, body []byte) {
	r.answer(r.frame.Reply(transport.ReplySuccess, header, body))
}

func (r *request) fail(err error) { r.answer(r.frame.ErrorReply(err)) }

// deny fails a request that may have been refused for its caller's sake.
func (r *request) deny(err error) {
	auth.LogDenial(r.Logger, r.client.Address, fmt.Sprint("request ", r.frame.Code), err)
	r.fail(err)
}

// refuse fails a request that could not be made into an operation.
func (r *request) refuse(err error) {
	kind := metrics.Other
	if code := r.frame.Code; code == wire.RequestSend || code == wire.RequestSendCompact || code == wire.RequestSendBatch {
		kind = metrics.Send
	}
	r.session.Refuse(kind, r.frame.Size(), err, r.fail)
}

func (r *request) answer(reply *wire.Frame) {
	if r.frame.IsOneWay() {
		return
	}
	if misreads(r.frame, reply) {
		r.Logger.Warn("left a refused request unanswered, as its client would take the refusal for an answer",
			zap.Stringer("from", r.client.Address), zap.Int32("code", int32(r.frame.Code)), zap.String("refusal", reply.Remark))
		return
	}
	_ = r.conn.Send(reply) // if the client has gone, nobody is left to tell
}

func (r *request) wireQueue(q core.Queue) wire.Queue {
	return wire.Queue{Topic: q.Topic, Broker: r.BrokerName, ID: q.ID}
}

func queueOf(h wire.QueueHeader) core.Queue { return core.Queue{Topic: h.Topic, ID: h.QueueID} }
