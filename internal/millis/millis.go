// Package millis turns times into the milliseconds that a broker takes. It rounds up,
// because a message may be late but never early.
package millis

import (
	"fmt"
	"time"
)

// Delay returns a delay as the broker takes it. A negative one is none.
func Delay(d time.Duration) int64 {
	millis := d.Milliseconds()
	if d%time.Millisecond > 0 {
		millis++
	}
	return max(millis, 0)
}

// Due checks a due time, and returns it as the broker takes it.
func Due(t time.Time) (int64, error) {
	if year := t.UTC().Year(); year < 1970 || year > 9999 {
		return 0, fmt.Errorf("the due time %s is not between 1970 and 9999; was it ever set?", t)
	}
	return Ceil(t), nil
}

// Ceil returns the first Unix millisecond that is not before t.
func Ceil(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }
