package raftnode

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tminusmq/tminus/fsm/command"
)

// keepRunning stands in for the end of the process after a failed write.
type keepRunning struct{}

func (keepRunning) OnWrite(*zapcore.CheckedEntry, []zapcore.Field) {}

func TestALeaderCountsItsCopyOnlyOnceThatIsSynced(t *testing.T) {
	g := newGroup(t)
	g.logger = zap.NewNop().WithOptions(zap.WithFatalHook(keepRunning{}))
	g.form(2)
	term, follower := g.term(), g.follower()

	// This fills the first segment, and the second is a pipe. To open that for writing blocks
	// until it has a reader; to write at an offset then fails.
	_, err := term.Apply(numbered(0, 8<<20))
	require.NoError(t, err)
	pipe := filepath.Join(term.node.dir.join(logFile+"-log"), "000002")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))

	index, outcome := term.node.raft.LastIndex()+1, make(chan error, 1)
	term.Propose(numbered(1, 100), func(_ command.Result, err error) { outcome <- err })
	require.Eventually(t, func() bool { return follower.raft.LastIndex() >= index }, waitLimit, poll,
		"the follower gets the entry while the leader's disk is busy")

	g.stop(follower) // its reply has left, and the leader will now step down
	reader, err := os.Open(pipe)
	require.NoError(t, err)
	require.ErrorIs(t, <-outcome, ErrOutcomeUnknown)
	require.NoError(t, reader.Close())
	delete(g.running, term.node)
	require.ErrorIs(t, term.node.Close(), syscall.ESPIPE)
}
