//go:build interop

package interop

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

// mqadmin is RocketMQ's own tool, in a JVM that runs one command after another.
type mqadmin struct {
	t           *testing.T
	nameServers string
	commands    io.Writer
	output      *os.File
	printed     *bufio.Reader
}

// startMqadmin signs as the target's dialer does.
func startMqadmin(t *testing.T, on target, module string, flags ...string) *mqadmin {
	// Version 4 does not start without a home that configures its logging.
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "conf"), 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(home, "conf", "logback_tools.xml"), []byte("<configuration/>"), 0o600))
	if as := on.dialer.Credentials; as.User != "" {
		keys := fmt.Appendf(nil, "accessKey: %q\nsecretKey: %q\n", as.User, string(as.Secret))
		require.NoError(t, os.WriteFile(filepath.Join(home, "conf", "tools.yml"), keys, 0o600))
	}
	line := javaCommand(t, module, "tminus.interop.Mqadmin", append(flags, "-Duser.home="+home, "-Duser.timezone=UTC", "-Duser.language=en")...)
	m := &mqadmin{t: t, nameServers: strings.Join(on.nameServers, ";")}
	cmd := exec.CommandContext(t.Context(), line[0], line[1:]...)
	cmd.Env = append(os.Environ(), "ROCKETMQ_HOME="+home, "NAMESRV_ADDR="+m.nameServers)
	rig.DieWithParent(cmd)

	output, input, err := os.Pipe()
	require.NoError(t, err)
	m.output, m.printed, cmd.Stdout, cmd.Stderr = output, bufio.NewReader(output), input, input
	m.commands, err = cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	require.NoError(t, input.Close())
	t.Cleanup(func() {
		_ = cmd.Wait() // killed by the test's context
		require.NoError(t, output.Close())
	})
	return m
}

// try returns all that a command printed. That is the only sign of how it went:
// mqadmin catches its errors.
func (m *mqadmin) try(command string, args ...string) string {
	m.t.Helper()
	_, err := fmt.Fprintln(m.commands, strings.Join(slices.Concat([]string{command, "-n", m.nameServers}, args), "\t"))
	require.NoError(m.t, err)
	require.NoError(m.t, m.output.SetReadDeadline(time.Now().Add(waitLimit)))
	text, err := m.printed.ReadString(0)
	require.NoError(m.t, err, "%s %v printed:\n%s", command, args, text)
	m.t.Logf("%s %v printed:\n%s", command, args, text)
	return strings.TrimSuffix(text, "\x00")
}

// run is like try, for a command that must report no error.
func (m *mqadmin) run(command string, args ...string) printout {
	m.t.Helper()
	text := m.try(command, args...)
	require.NotContains(m.t, text, "Exception")
	return printout{m.t, text}
}

// printout is what a command printed.
type printout struct {
	t    *testing.T
	text string
}

// has requires a line that matches a pattern, in which a space stands for any
// run of blanks.
func (p printout) has(format string, args ...any) printout {
	p.t.Helper()
	pattern := `(?m)^[ \t]*` + strings.ReplaceAll(fmt.Sprintf(format, args...), " ", `[ \t]+`) + `[ \t]*$`
	require.Regexp(p.t, regexp.MustCompile(pattern), p.text)
	return p
}

func (p printout) lacks(text string) {
	p.t.Helper()
	require.NotContains(p.t, p.text, text)
}
