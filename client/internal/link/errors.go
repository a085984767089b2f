package link

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// ErrClosed is exported and documented by package client.
var ErrClosed = errors.New("the client is closed")

// Reply codes that only RocketMQ sends.
const (
	replyFlushTimeout     transport.Code = 10
	replyNoReplica        transport.Code = 11
	replyReplicateTimeout transport.Code = 12
	replyFlowControl      transport.Code = 215
	replyGoAway           transport.Code = 1500
)

// HasCode reports whether err stems from a reply with the given code.
func HasCode(err error, code transport.Code) bool {
	reply, ok := errors.AsType[*transport.ReplyError](err)
	return ok && reply.Code == code
}

// replyError turns a reply that is not a success into an error with a cause.
func replyError(reply *remoting.Frame) error {
	err := reply.Err()
	switch reply.Code {
	case replyFlowControl, replyGoAway:
		return outcome.Mark(err, outcome.ErrUnavailable)
	case replyFlushTimeout, replyNoReplica, replyReplicateTimeout:
		return fmt.Errorf("the broker wrote the message but could not make it durable: %w", err)
	default:
		return outcome.WithCause(err)
	}
}

// isAmbiguousReply is [outcome.IsAmbiguousCode] with RocketMQ's own codes.
func isAmbiguousReply(code transport.Code) bool {
	return outcome.IsAmbiguousCode(code) || code == replyFlushTimeout || code == replyNoReplica || code == replyReplicateTimeout
}
