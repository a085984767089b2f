package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Uptime is a monotonic clock that, unlike Go's, goes on while the machine is
// suspended. So a suspension is not taken for a step of the wall clock.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(uptimeClock, &now) // it fails only for a clock that does not exist
	return time.Duration(now.Nano())
}
