package release

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

// daemon is a command that runs until it is told to stop.
type daemon struct {
	t   *testing.T
	cmd *exec.Cmd
	log string
}

// startDaemon starts cmd, which ends with the test at the latest.
func startDaemon(t *testing.T, cmd *exec.Cmd) *daemon {
	t.Helper()
	rig.DieWithParent(cmd)
	return startDaemonBy(t, (*exec.Cmd).Start, cmd)
}

func startDaemonBy(t *testing.T, start func(*exec.Cmd) error, cmd *exec.Cmd) *daemon {
	t.Helper()
	d := &daemon{t, cmd, filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(d.log)
	require.NoError(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, start(cmd))
	t.Cleanup(func() {
		d.kill()
		if t.Failed() {
			t.Logf("%s wrote:\n%s", cmd, readFile(t, d.log))
		}
	})
	require.NoError(t, log.Close())
	return d
}

// await waits until the daemon has written text.
func (d *daemon) await(text string) {
	d.t.Helper()
	require.NoError(d.t, rig.Until(d.t.Context(), func(context.Context) error {
		if !strings.Contains(readFile(d.t, d.log), text) {
			return fmt.Errorf("%s has not written %q", d.cmd, text)
		}
		return nil
	}))
}

// stop requires a clean exit in answer to a signal.
func (d *daemon) stop(signal os.Signal) {
	d.t.Helper()
	require.NoError(d.t, d.cmd.Process.Signal(signal))
	defer context.AfterFunc(patiently(d.t), func() { _ = d.cmd.Process.Kill() })()
	require.NoError(d.t, d.cmd.Wait())
}

func (d *daemon) kill() {
	_ = d.cmd.Process.Kill() // these fail only if it has been stopped already
	_ = d.cmd.Wait()
}
