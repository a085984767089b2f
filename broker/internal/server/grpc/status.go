package grpc

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

// refusal is an error that has its status in this protocol.
type refusal struct {
	code    wire.Code
	message string
}

func (r *refusal) Error() string { return r.message }

func refusalf(code wire.Code, format string, args ...any) error {
	return &refusal{code, fmt.Sprintf(format, args...)}
}

var errLeftOut = refusalf(wire.Code_NOT_IMPLEMENTED, "not implemented: tminus has neither lite topics nor priorities")

// statusCodes has the status for each kind of the core's errors.
var statusCodes = map[transport.Code]wire.Code{
	transport.ReplyInvalidParameter: wire.Code_BAD_REQUEST,
	transport.ReplyIllegalMessage:   wire.Code_BAD_REQUEST,
	transport.ReplyBadFilter:        wire.Code_ILLEGAL_FILTER_EXPRESSION,
	transport.ReplyStaleReceipt:     wire.Code_INVALID_RECEIPT_HANDLE,
	transport.ReplyNoPermission:     wire.Code_FORBIDDEN,
	transport.ReplyNotFound:         wire.Code_NOT_FOUND,
	transport.ReplyNoTopic:          wire.Code_TOPIC_NOT_FOUND,
	transport.ReplyNoGroup:          wire.Code_CONSUMER_GROUP_NOT_FOUND,
	transport.ReplyIllegalOperation: wire.Code_PRECONDITION_FAILED,
	transport.ReplyBusy:             wire.Code_TOO_MANY_REQUESTS,
	transport.ReplyUnavailable:      wire.Code_HA_NOT_AVAILABLE,
	transport.ReplyNotSupported:     wire.Code_NOT_IMPLEMENTED,
	transport.ReplyOutcomeUnknown:   wire.Code_PROXY_TIMEOUT,
}

func statusOf(err error) *wire.Status {
	if err == nil {
		return &wire.Status{Code: wire.Code_OK, Message: "OK"}
	}
	status := &wire.Status{Code: wire.Code_INTERNAL_SERVER_ERROR, Message: err.Error()}
	if own, isOwn := errors.AsType[*refusal](err); isOwn {
		status.Code = own.code
	} else if reply, isCoded := errors.AsType[*transport.ReplyError](err); isCoded {
		status.Code, status.Message = cmp.Or(statusCodes[reply.Code], status.Code), reply.Remark
	}
	if auth.IsStranger(err) {
		status.Code = wire.Code_UNAUTHORIZED
	}
	status.Message = text(status.Message)
	return status
}

// text makes what a Remoting client wrote fit for protobuf, which refuses all but UTF-8.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func checkTopic(topic *wire.Resource) error {
	if err := transport.CheckTopic(topic.GetName()); err != nil {
		return refusalf(wire.Code_ILLEGAL_TOPIC, "%v", err)
	}
	return nil
}

func checkGroup(group *wire.Resource) error {
	if err := transport.CheckGroup(group.GetName()); err != nil {
		return refusalf(wire.Code_ILLEGAL_CONSUMER_GROUP, "%v", err)
	}
	return nil
}
