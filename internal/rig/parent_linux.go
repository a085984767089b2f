package rig

import (
	"os/exec"
	"syscall"
)

// DieWithParent has the kernel kill cmd when the test process ends, even by a
// panic or a timeout, which run no cleanup.
func DieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
