package cli

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// parentDeathSignal is what this process gets when its parent ends, as under
// "tminus dev", or 0. Only the first thread has it, and that runs initialisers.
var parentDeathSignal = func() (signal int32) {
	_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_GET_PDEATHSIG, uintptr(unsafe.Pointer(&signal)), 0) // it cannot fail
	return signal
}()

// keepParentDeathSignal passes it to the calling thread, which an exec makes the first.
func keepParentDeathSignal() error {
	return unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(parentDeathSignal), 0, 0, 0)
}
