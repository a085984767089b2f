// Package nanos converts the Unix nanoseconds in which the state keeps its times.
// The zero time is 0, so that "never" survives being stored.
package nanos

import "time"

// Of returns a time's Unix nanoseconds.
func Of(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

// Time undoes [Of].
func Time(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Unix(0, n)
}

// Millis returns Unix milliseconds, as records and clients have them.
func Millis(n int64) int64 { return n / int64(time.Millisecond) }
