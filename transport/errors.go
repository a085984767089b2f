package transport

import (
	"errors"
	"fmt"
)

var (
	// ErrMalformed is wrapped by every error about bytes that cannot be decoded.
	ErrMalformed = errors.New("malformed")

	// ErrClosed says that the connection ended. A call that fails with it may
	// have reached the peer, unless the error also wraps [ErrNotSent].
	ErrClosed = errors.New("connection closed")

	// ErrExpired says that a call got no reply in time.
	ErrExpired = errors.New("no reply in time")

	// ErrNotSent says that no byte of the frame left this process.
	ErrNotSent = errors.New("not sent")
)

// ReplyError is a reply other than success, as an error.
type ReplyError struct {
	Code   Code
	Remark string
}

// Errorf returns a [*ReplyError] with a formatted remark.
func Errorf(code Code, format string, args ...any) error {
	return &ReplyError{Code: code, Remark: fmt.Sprintf(format, args...)}
}

func (e *ReplyError) Error() string {
	return fmt.Sprintf("%s (reply code %d)", e.Remark, e.Code)
}

// CodeOf returns the code that reports err: that of the [*ReplyError] which it wraps,
// or else [ReplySystemError]. That of nil is [ReplySuccess].
func CodeOf(err error) Code {
	if err == nil {
		return ReplySuccess
	}
	if coded, ok := errors.AsType[*ReplyError](err); ok {
		return coded.Code
	}
	return ReplySystemError
}
