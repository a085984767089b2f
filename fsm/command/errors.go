package command

import (
	"errors"
	"fmt"
)

// Reasons that a command is refused or a read finds nothing.
var (
	ErrInvalid   = errors.New("invalid")
	ErrNoTopic   = errors.New("no such topic")
	ErrNoQueue   = errors.New("no such queue")
	ErrForbidden = errors.New("not permitted")
	ErrNotFound  = errors.New("not found")

	// ErrTooMany refuses a command that would change more messages than one may.
	ErrTooMany = fmt.Errorf("%w request", ErrInvalid)
	// ErrNoGroup says that nothing has created a group, or that it was deleted.
	ErrNoGroup = fmt.Errorf("group %w", ErrNotFound)
	// ErrReset refuses a commit that would undo a [Reset].
	ErrReset = errors.New("the offset has been reset")
	// ErrStaleLease says that a [LeaseID] names no open lease.
	ErrStaleLease = errors.New("the receipt is not valid")
)
