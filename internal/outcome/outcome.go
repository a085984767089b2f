// Package outcome keeps apart a call that was refused and one that may have taken effect,
// and repeats a call while its cause may pass.
//
// The client and the broker's own callers share it, so that they judge a failure alike.
package outcome

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/transport"
)

// The outcomes and causes that package client exports, and documents.
var (
	ErrRefused = errors.New("refused")
	ErrUnknown = errors.New("outcome unknown")

	ErrInvalid     = errors.New("invalid argument")
	ErrUnavailable = errors.New("no broker is available")
	ErrNotFound    = errors.New("not found")
	ErrTooLate     = errors.New("too late")
	ErrCancelled   = errors.New("the message was cancelled")
	ErrUnsupported = errors.New("the broker does not support this")
)

// errAmbiguous marks an attempt at a change that may have taken effect.
var errAmbiguous = errors.New("ambiguous")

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

// IsAmbiguousCode reports whether a change may have been made in spite of a reply
// with this code. RocketMQ answers "system error" for any exception, also for
// one that is thrown after the write.
func IsAmbiguousCode(code transport.Code) bool {
	return code == transport.ReplyOutcomeUnknown || code == transport.ReplySystemError
}

// WithCause marks err with the cause that its reply code stands for, if there is one.
func WithCause(err error) error {
	switch transport.CodeOf(err) {
	case transport.ReplyBusy, transport.ReplyUnavailable, transport.ReplyOutcomeUnknown:
		return Mark(err, ErrUnavailable)
	case transport.ReplyIllegalMessage, transport.ReplyInvalidParameter, transport.ReplyBadFilter:
		return Mark(err, ErrInvalid)
	case transport.ReplyNoTopic, transport.ReplyNoGroup, transport.ReplyNotFound:
		return Mark(err, ErrNotFound)
	case transport.ReplyNotSupported:
		return Mark(err, ErrUnsupported)
	default:
		return err
	}
}
