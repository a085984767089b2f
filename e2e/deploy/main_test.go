package deploy

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
)

const deployDir = "../../deploy"

func TestMain(m *testing.M) { os.Exit(sandbox.Main(m)) }

// tool prepares a command. Without its program the test is skipped, or fails if $CI is set.
func tool(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
		t.Fatal("CI must install", program)
	} else if err != nil {
		t.Skip("this test needs", program)
	}
	return exec.Command(program, args...)
}

// succeed runs cmd, and returns its standard output.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaint strings.Builder
	cmd.Stderr = &complaint
	printed, err := cmd.Output()
	require.NoError(t, err, "%s:\n%s%s", cmd, printed, &complaint)
	return string(printed)
}

// patiently returns a context for one step of a test.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.WaitLimit)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, rig.WaitLimit, 100*time.Millisecond)
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// writeFile writes a file that any user may read. It writes in place, so that a mount of it follows.
func writeFile(t *testing.T, dir, name, content string) (path string) {
	t.Helper()
	path = filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	require.NoError(t, os.Chmod(path, 0o644))
	return path
}
