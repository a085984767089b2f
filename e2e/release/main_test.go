package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
)

// scratch holds what the tests share. It is outside the checkout.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "tminus-release-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := sandbox.Main(m)
	_ = os.RemoveAll(scratch) // what is left there fails no test
	os.Exit(status)
}

const (
	version     = "v1.2.3"
	platform    = runtime.GOOS + "/" + runtime.GOARCH
	archiveName = "tminus-" + version + "-" + runtime.GOOS + "-" + runtime.GOARCH
)

// archive is this platform's archive.
type archive struct {
	clone           // where it was made
	dist     string // the folder that holds it
	unpacked string
}

func (a archive) binary() string { return filepath.Join(a.unpacked, "bin", "tminus") }

// dist makes only this platform's archive: any other would be a cold compile.
var dist = sync.OnceValues(func() (archive, error) {
	c, err := freshClone()
	if err != nil {
		return archive{}, err
	}
	a := archive{c, filepath.Join(c.dir, "out", "dist"), filepath.Join(scratch, archiveName)}
	if _, err := output(c.tool("make", "dist", "PLATFORMS="+platform, "VERSION="+version)); err != nil {
		return a, err
	}
	_, err = output(tool(scratch, "tar", "-xzf", filepath.Join(a.dist, archiveName+".tar.gz")))
	return a, err
})

func unpackedArchive(t *testing.T) archive {
	t.Helper()
	a, err := dist()
	require.NoError(t, err)
	return a
}

// tool prepares a build tool. It is kept from the settings of a git or make that
// runs the tests, and compiles without cgo, so as to share the cache of "make build".
func tool(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "MAKEFLAGS=") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "CGO_ENABLED=0", "GIT_CONFIG_GLOBAL="+os.DevNull)
	return cmd
}

// output runs cmd, and returns what it wrote. An error has its complaints too.
func output(cmd *exec.Cmd) (string, error) {
	text, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, text, exit.Stderr)
	}
	return strings.TrimSpace(string(text)), err
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	text, err := output(cmd)
	require.NoError(t, err)
	return text
}

// patiently returns a context for one step of a test.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.WaitLimit)
	t.Cleanup(cancel)
	return ctx
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// newHost returns a host on a network of its own.
func newHost(t *testing.T) *sandbox.Host {
	t.Helper()
	sandbox.Require(t)
	dir := t.TempDir()
	network, err := sandbox.NewNetwork()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, network.Close()) })
	host, err := network.AddHost(filepath.Join(dir, "host"))
	require.NoError(t, err)
	return host
}
