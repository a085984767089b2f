// Package damage tells stored data that is wrong from a disk that does not work.
//
// Only the first is cured by a copy from a peer. A node that took a full disk or
// a lack of file descriptors for damage would give up sound data, and so nothing
// is damage unless the code that checks the data has marked it.
package damage

import (
	"errors"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
)

type marked struct{ error }

func (m marked) Unwrap() error { return m.error }

// Mark marks the outcome of reading and checking data that must exist. It leaves
// nil as it is, and any error of the operating system but a missing file.
func Mark(err error) error {
	errno, ofSystem := errors.AsType[syscall.Errno](err)
	if err == nil || ofSystem && errno != syscall.ENOENT {
		return err
	}
	return marked{err}
}

// Is reports whether err is marked, here or by Pebble, or wraps an error that is.
func Is(err error) bool {
	_, is := errors.AsType[marked](err)
	return is || pebble.IsCorruptionError(err)
}
