package rocketmq

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolatedEnv marks the copy of the program that runs inside the namespace.
const isolatedEnv = "TMINUS_ISOLATED"

// Isolate runs this program again in a new network namespace, and exits with
// that copy's status. In the copy it brings up loopback and returns nil. If the
// system allows no namespace, it returns the reason and nothing has changed.
//
// Download everything first: the copy and its children reach no other host.
func Isolate() error {
	if Isolated() {
		return setUpNamespace()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), isolatedEnv+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS,
		Pdeathsig:  syscall.SIGKILL,
	}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}

	// Pdeathsig follows the thread that started the child, not the process.
	runtime.LockOSThread()
	if err := cmd.Start(); err != nil {
		runtime.UnlockOSThread()
		return fmt.Errorf("make a network namespace: %w; run as root or allow unprivileged user namespaces", err)
	}
	// The copy may have something to clear up, so it decides what a signal means.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // it may have ended already
		}
	}()
	_ = cmd.Wait() // the status says it all
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

// Isolated reports whether this is the copy that [Isolate] started.
func Isolated() bool { return os.Getenv(isolatedEnv) != "" }

// setUpNamespace makes a new namespace usable.
func setUpNamespace() error {
	// Java resolves the host's own name, and there is no DNS in here.
	if err := unix.Sethostname([]byte("localhost")); err != nil {
		return fmt.Errorf("name the namespace's host: %w", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("bring up loopback: %w", err)
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	if err != nil {
		return fmt.Errorf("bring up loopback: %w", err)
	}
	return nil
}
