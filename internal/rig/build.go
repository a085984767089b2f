package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// Binary returns the path of tminus: $TMINUS_BINARY if that is set, or else a
// build of the working tree, made once per process.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("TMINUS_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	return Build("tminus")
})

// Build builds the working tree with the given flags of "go build", into a
// file of the given name, and returns its path. A test that runs under the
// race detector gets a binary that does too.
func Build(name string, flags ...string) (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append([]string{"-race"}, flags...)
	}
	root, err := ModuleRoot()
	if err != nil {
		return "", err
	}
	builds := filepath.Join(root, "bin", "rig")
	removeStaleBuilds(builds)
	path := filepath.Join(builds, strconv.Itoa(os.Getpid()), name)
	// Leaving out the debug tables halves the time of linking.
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", path}, flags, []string{"./cmd/tminus"})...)
	cmd.Dir = root
	if !slices.Contains(flags, "-race") {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as "make build" does, so the two share compiled packages
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, output)
	}
	return path, nil
}

// removeStaleBuilds removes the builds of test processes that have ended. A
// process has no hook at its exit with which to remove its own.
func removeStaleBuilds(builds string) {
	entries, _ := os.ReadDir(builds) // absent before the first build
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = os.RemoveAll(filepath.Join(builds, entry.Name())) // another process may be at it too
		}
	}
}

// ModuleRoot returns the directory that holds go.mod.
func ModuleRoot() (string, error) {
	output, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find go.mod: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(output))), nil
}
