package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// start does not use nsenter, since a change of user after the fork would
// cancel the signal that ends the program with its parent.
func (c *Container) start(cmd *exec.Cmd) error {
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Chroot:     c.root,
		Credential: &syscall.Credential{Uid: uint32(c.User), Gid: uint32(c.User)},
		Pdeathsig:  syscall.SIGKILL,
	}
	// A child is born in the network of the thread that forks it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, homeErr := os.Open("/proc/thread-self/ns/net")
	away, awayErr := os.Open(c.Host.namespace)
	err := errors.Join(homeErr, awayErr)
	if err == nil {
		err = enter(away)
	}
	if err == nil {
		err = errors.Join(cmd.Start(), enter(home))
	}
	return errors.Join(err, home.Close(), away.Close())
}

func enter(network *os.File) error { return unix.Setns(int(network.Fd()), unix.CLONE_NEWNET) }
