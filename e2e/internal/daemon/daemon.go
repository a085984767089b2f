// Package daemon runs a test's programs that go on until they are told to stop.
package daemon

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

// Daemon is a running program. If its test fails, what it wrote is shown.
type Daemon struct {
	t   *testing.T
	cmd *exec.Cmd
	log string
}

// Start starts cmd, which ends with the test at the latest.
func Start(t *testing.T, cmd *exec.Cmd) *Daemon {
	t.Helper()
	rig.DieWithParent(cmd)
	return StartBy(t, (*exec.Cmd).Start, cmd)
}

// StartBy is [Start] with another way to start a command.
func StartBy(t *testing.T, start func(*exec.Cmd) error, cmd *exec.Cmd) *Daemon {
	t.Helper()
	d := &Daemon{t, cmd, filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(d.log)
	require.NoError(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, start(cmd))
	t.Cleanup(func() {
		d.Kill()
		if t.Failed() {
			t.Logf("%s wrote:\n%s", cmd, d.Output())
		}
	})
	require.NoError(t, log.Close())
	return d
}

// Output returns all that it has written.
func (d *Daemon) Output() string {
	d.t.Helper()
	text, err := os.ReadFile(d.log)
	require.NoError(d.t, err)
	return string(text)
}

// Await waits until it has written text.
func (d *Daemon) Await(text string) {
	d.t.Helper()
	require.NoError(d.t, rig.Until(d.t.Context(), func(context.Context) error {
		if !strings.Contains(d.Output(), text) {
			return fmt.Errorf("%s has not written %q", d.cmd, text)
		}
		return nil
	}))
}

// Stop requires a clean exit in answer to a signal.
func (d *Daemon) Stop(signal os.Signal) {
	d.t.Helper()
	require.NoError(d.t, d.cmd.Process.Signal(signal))
	defer time.AfterFunc(rig.WaitLimit, func() { _ = d.cmd.Process.Kill() }).Stop()
	require.NoError(d.t, d.cmd.Wait())
}

// Kill is kill -9.
func (d *Daemon) Kill() {
	_ = d.cmd.Process.Kill() // these fail only if it has been stopped already
	_ = d.cmd.Wait()
}
