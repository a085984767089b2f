//go:build !linux

package cli

import "syscall"

// childAttributes keeps Ctrl-C from reaching a node directly, since a second
// signal would cut its clean stop short.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
