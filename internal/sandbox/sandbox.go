// Package sandbox gives nodes a network that can be cut and disks that can
// fail, using nothing but the Linux kernel: namespaces, nftables, and ext4 on
// loop devices. The node under test cannot tell them from hardware.
//
// All of it lives in a network and a mount namespace made for the test
// process, so it reaches no real host and vanishes with that process.
package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/tminusmq/tminus/internal/rig"
)

const insideVariable = "TMINUS_INSIDE_SANDBOX"

func inNewNamespaces(line ...string) []string {
	return append([]string{"unshare", "--net", "--mount", "--propagation", "private"}, line...)
}

// errOutside is why this process is not in a sandbox, or nil if it is.
var errOutside = errors.New("TestMain does not call sandbox.Main")

// Main runs the tests inside a sandbox if this machine and user can make one,
// and as they are otherwise. It returns the exit status.
func Main(m *testing.M) int {
	if os.Getenv(insideVariable) != "" {
		errOutside = run("ip", "link", "set", "lo", "up")
		return m.Run()
	}
	if errOutside = probe(); errOutside != nil {
		return m.Run()
	}
	// No module can be downloaded inside, and the tests build the product.
	if err := run("go", "list", "-deps", "github.com/tminusmq/tminus/cmd/tminus"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	runtime.LockOSThread() // to the kernel, the parent is a thread
	line := inNewNamespaces(os.Args...)
	inside := exec.Command(line[0], line[1:]...)
	inside.Env = append(os.Environ(), insideVariable+"=1")
	inside.Stdout, inside.Stderr = os.Stdout, os.Stderr
	rig.DieWithParent(inside)
	if err := inside.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "tests in the sandbox:", err)
		return 1
	}
	return 0
}

func probe() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("network and disk faults need root on Linux")
	}
	for _, tool := range []string{"unshare", "nsenter", "ip", "tc", "nft", "mkfs.ext4", "mount", "fsfreeze", "fallocate"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("network and disk faults need the packages iproute2, nftables, e2fsprogs and util-linux: %w", err)
		}
	}
	if _, err := os.Stat("/dev/loop-control"); err != nil {
		return fmt.Errorf("disk faults need loop devices: %w", err)
	}
	if err := run(inNewNamespaces("nft", "list", "ruleset")...); err != nil {
		return fmt.Errorf("network faults need namespaces and nftables: %w", err)
	}
	return nil
}

// Available returns nil inside a sandbox, and otherwise the reason for its absence.
func Available() error { return errOutside }

// Require skips the test outside a sandbox. When $CI is set it fails it
// instead, so that a broken build machine cannot pass by testing less.
func Require(t testing.TB) {
	t.Helper()
	if errOutside != nil && os.Getenv("CI") != "" {
		t.Fatal(errOutside)
	}
	if errOutside != nil {
		t.Skip(errOutside)
	}
}

func run(line ...string) error {
	_, err := output(line...)
	return err
}

func output(line ...string) ([]byte, error) {
	var complaint bytes.Buffer
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", strings.Join(line, " "), err, bytes.TrimSpace(complaint.Bytes()))
	}
	return out, nil
}
