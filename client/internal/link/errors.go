package link

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// The outcomes and causes that package client exports, and documents.
var (
	ErrRefused = errors.New("refused")
	ErrUnknown = errors.New("outcome unknown")

	ErrInvalid     = errors.New("invalid argument")
	ErrUnavailable = errors.New("no broker is available")
	ErrNotFound    = errors.New("not found")
	ErrUnsupported = errors.New("the broker does not support this")
	ErrClosed      = errors.New("the client is closed")
)

// errAmbiguous marks an attempt at a change that may have taken effect.
var errAmbiguous = errors.New("ambiguous")

// Reply codes that only RocketMQ sends.
const (
	replyFlushTimeout     transport.Code = 10
	replyNoReplica        transport.Code = 11
	replyReplicateTimeout transport.Code = 12
	replyFlowControl      transport.Code = 215
	replyGoAway           transport.Code = 1500
)

type marked struct {
	error
	sentinel error
}

func (m marked) Unwrap() []error { return []error{m.error, m.sentinel} }

// Mark returns err with the same text, such that it also matches sentinel.
func Mark(err, sentinel error) error { return marked{err, sentinel} }

// Refuse returns the final error for a request that was never sent.
func Refuse(cause error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrRefused, Mark(fmt.Errorf(format, args...), cause))
}

// MarkAmbiguous marks the failure of an attempt whose change may have been made.
func MarkAmbiguous(err error) error { return Mark(err, errAmbiguous) }

// IsAmbiguous reports whether an attempt that failed with err may have taken effect.
func IsAmbiguous(err error) bool { return errors.Is(err, errAmbiguous) }

// HasCode reports whether err stems from a reply with the given code.
func HasCode(err error, code transport.Code) bool {
	reply, ok := errors.AsType[*transport.ReplyError](err)
	return ok && reply.Code == code
}

// replyError turns a reply that is not a success into an error with a cause.
func replyError(reply *remoting.Frame) error {
	err := reply.Err()
	switch reply.Code {
	case transport.ReplyBusy, transport.ReplyUnavailable, transport.ReplyOutcomeUnknown, replyFlowControl, replyGoAway:
		return Mark(err, ErrUnavailable)
	case transport.ReplyIllegalMessage, transport.ReplyInvalidParameter, transport.ReplyBadFilter:
		return Mark(err, ErrInvalid)
	case transport.ReplyNoTopic, transport.ReplyNoGroup, transport.ReplyNotFound:
		return Mark(err, ErrNotFound)
	case transport.ReplyNotSupported:
		return Mark(err, ErrUnsupported)
	case replyFlushTimeout, replyNoReplica, replyReplicateTimeout:
		return fmt.Errorf("the broker wrote the message but could not make it durable: %w", err)
	default:
		return err
	}
}

// isAmbiguousReply reports whether a change may have been made in spite of a reply
// with this code. RocketMQ answers "system error" for any exception, also for
// one that is thrown after the write.
func isAmbiguousReply(code transport.Code) bool {
	switch code {
	case transport.ReplyOutcomeUnknown, transport.ReplySystemError, replyFlushTimeout, replyNoReplica, replyReplicateTimeout:
		return true
	default:
		return false
	}
}
