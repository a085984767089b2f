package ops

import (
	"bufio"
	"context"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

// freeDevPort finds a port that is free, as are the 53 after it. It looks below
// the ports that the rig and the kernel hand out.
func freeDevPort(t *testing.T) int {
	for first := 7000 + os.Getpid()%25*60; first < 9000; first += 60 {
		free := true
		for port := first; free && port < first+54; port++ {
			listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
			free = err == nil && listener.Close() == nil
		}
		if free {
			return first
		}
	}
	require.FailNow(t, "no ports are free")
	return 0
}

func TestDevRunsThreeProcessesForEachGroupUntilCtrlC(t *testing.T) {
	t.Parallel()
	t.Run("one group", func(t *testing.T) { testDev(t, 1, "is ready") })
	t.Run("two groups", func(t *testing.T) { testDev(t, 2, "broker-a is writable, broker-b is writable") })
	assert.Contains(t, fail(t, "dev", "--groups", "0"), "give 1 to 8")
}

func testDev(t *testing.T, groups int, status string) {
	binary, err := rig.Binary()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.WaitLimit)
	defer cancel()
	port := strconv.Itoa(freeDevPort(t))
	dev := exec.CommandContext(ctx, binary, "dev", "--data", t.TempDir(), "--port", port, "--groups", strconv.Itoa(groups))
	rig.DieWithParent(dev)
	stdout, err := dev.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, dev.Start())

	var printed string
	for lines := bufio.NewScanner(stdout); !strings.Contains(printed, "Ctrl-C"); printed += lines.Text() + "\n" {
		require.True(t, lines.Scan(), printed)
	}
	server := "--server=" + regexp.MustCompile(`TMINUS_SERVER=(\S+)`).FindStringSubmatch(printed)[1]
	assert.Contains(t, succeed(t, "status", server), status)
	succeed(t, "send", server, "--level", "1", topic, "hello")
	assert.Contains(t, succeed(t, "consume", server, "--count", "1", topic), "hello")
	assert.Contains(t, fail(t, "dev", "--data", t.TempDir(), "--port", port), "choose another --port")

	require.NoError(t, dev.Process.Signal(os.Interrupt))
	require.NoError(t, dev.Wait())
	pids := regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(printed, -1)
	require.Len(t, pids, 3*groups)
	for _, match := range pids {
		pid, err := strconv.Atoi(match[1])
		require.NoError(t, err)
		assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	}
}
