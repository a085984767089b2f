package codec

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/nanos"
)

// Time codes a time as Unix nanoseconds, and the zero time as 0.
func Time(c *Codec, t *time.Time) {
	n := nanos.Of(*t)
	Int(c, &n)
	*t = nanos.Time(n)
}

// Nothing describes an empty value, for a key that says it all.
func Nothing(*Codec) {}

// IntValue describes a value that is one integer.
func IntValue(n *int64) Func { return func(c *Codec) { Int(c, n) } }

// TextValue describes a value that is one string.
func TextValue(s *string) Func { return func(c *Codec) { Text(c, s) } }
