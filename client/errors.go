package client

import (
	"fmt"

	"github.com/tminusmq/tminus/client/internal/consume"
	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/outcome"
)

// The outcomes of a call that fails. Its error matches exactly one.
var (
	// ErrRefused says that the call had no effect, and never will.
	ErrRefused = outcome.ErrRefused

	// ErrUnknown says that the call may have taken effect, or may yet: a reply
	// was lost, and no retry settled the matter in time. To repeat a send
	// safely, give it an [IdempotencyKey] from the start.
	ErrUnknown = outcome.ErrUnknown
)

// The causes of a failure. An error may also match its context's error.
var (
	// ErrInvalid says that an argument is wrong, so a repeat would fail too.
	ErrInvalid = outcome.ErrInvalid

	// ErrUnavailable says that no broker could take the call in time: none was
	// reachable, there was no leader, or it was overloaded or out of space.
	ErrUnavailable = outcome.ErrUnavailable

	// ErrDenied says that the credentials are missing or wrong, or that their
	// user lacks a right. See [WithCredentials].
	ErrDenied = link.ErrDenied

	// ErrNotFound says that a topic, group, schedule or message does not exist.
	ErrNotFound = outcome.ErrNotFound

	// ErrTooLate says that the message to cancel or move has been delivered.
	ErrTooLate = outcome.ErrTooLate

	// ErrCancelled says that the message to move has been cancelled.
	ErrCancelled = outcome.ErrCancelled

	// ErrUnsupported says that the broker lacks a feature that the call needs.
	ErrUnsupported = outcome.ErrUnsupported

	// ErrClosed says that [Client.Close] has been called.
	ErrClosed = link.ErrClosed
)

// ErrGiveUp is for a [Handler] to return, alone or wrapped, when no retry would
// help. The message goes to the group's dead-letter topic at once.
var ErrGiveUp = consume.ErrGiveUp

var errClosed = fmt.Errorf("%w: %w", ErrRefused, ErrClosed)

// describe says in err, if there is one, which call it is from.
func describe(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
