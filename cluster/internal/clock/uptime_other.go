//go:build !linux

package clock

import "golang.org/x/sys/unix"

// On macOS, this clock counts the time asleep.
const uptimeClock = unix.CLOCK_MONOTONIC
