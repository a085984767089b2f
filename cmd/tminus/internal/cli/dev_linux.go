package cli

import "syscall"

// childAttributes keeps Ctrl-C from reaching a node directly, since a second
// signal would cut its clean stop short, and stops it if its parent is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
