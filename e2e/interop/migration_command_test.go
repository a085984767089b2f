//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/rocketmq"
)

var sourceArgs = []string{"--from", rocketmq.NameServer, "--from-user", sourceUser}

// importReport is what scripts rely on of the report's JSON.
type importReport struct {
	Topics     []importedTopic
	NotCarried []struct{ What, Why string }

	text string
}

type importedTopic struct {
	Name            string
	Queued, Pending struct{ InRocketMQ, Copied, Left, InTminus int64 }
}

func (r importReport) topic(name string) importedTopic {
	if i := slices.IndexFunc(r.Topics, func(t importedTopic) bool { return t.Name == name }); i >= 0 {
		return r.Topics[i]
	}
	return importedTopic{}
}

func (m *migration) command(args ...string) *exec.Cmd {
	binary, err := rig.Binary()
	require.NoError(m.t, err)
	cmd := exec.CommandContext(m.t.Context(), binary, args...)
	cmd.Env = append(os.Environ(), "TMINUS_SERVER="+strings.Join(m.servers, ","), "TMINUS_USER=admin", "TMINUS_SECRET="+adminSecret,
		"TMINUS_FROM_SECRET="+sourceSecret)
	cmd.Stderr = m.t.Output()
	return cmd
}

func (m *migration) importCommand(flags ...string) *exec.Cmd {
	return m.command(slices.Concat([]string{"import", "rocketmq"}, sourceArgs, flags)...)
}

func (m *migration) finish(cmd *exec.Cmd, exitCode int) string {
	output, _ := cmd.Output() // the exit code says it all
	m.t.Logf("%s", output)
	require.Equal(m.t, exitCode, cmd.ProcessState.ExitCode(), cmd.Args)
	return string(output)
}

func (m *migration) run(exitCode int, args ...string) string {
	return m.finish(m.command(args...), exitCode)
}

func (m *migration) importOnce(exitCode int, flags ...string) (report importReport) {
	report.text = m.finish(m.importCommand(append(flags, "--json")...), exitCode)
	require.NoError(m.t, json.Unmarshal([]byte(report.text), &report))
	return report
}

// follow returns when the first report is out.
func (m *migration) follow() (report importReport, stop func()) {
	cmd := m.importCommand("--follow", "--json")
	output, err := cmd.StdoutPipe()
	require.NoError(m.t, err)
	require.NoError(m.t, cmd.Start())
	m.t.Cleanup(func() { _ = cmd.Wait() }) // if the test fails, its context ends the command
	require.NoError(m.t, json.NewDecoder(output).Decode(&report))
	m.t.Logf("%+v", report)
	return report, func() {
		require.NoError(m.t, cmd.Process.Signal(os.Interrupt))
		require.NoError(m.t, cmd.Wait())
	}
}

// killImportMidway is kill -9 once some of the backlog has arrived.
func (m *migration) killImportMidway() {
	cmd := m.importCommand()
	require.NoError(m.t, cmd.Start())
	require.Eventually(m.t, func() bool {
		topic, _ := m.admin.Topic(m.t.Context(), backlogTopic)
		return topic.Messages > 0
	}, waitLimit, 10*time.Millisecond)
	_ = cmd.Process.Kill() // on a fast machine it may have finished
	_ = cmd.Wait()
}
